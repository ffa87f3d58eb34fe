import path from "node:path"
import { fileURLToPath } from "node:url"
import { expect, test } from "vitest"
import { ChangesContent } from "#core/changes/content"

const file = fileURLToPath(import.meta.url)

test("a path that is missing, or lies below a file, holds nothing, and one that cannot be read is unknown", () => {
  const ids = [`${file}.missing`, path.join(file, "below"), "x".repeat(5000)].map(
    (each) => ChangesContent.readNow(each)?.content.id,
  )
  expect(ids).toEqual(["none", "none", undefined])
})
