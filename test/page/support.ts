import { readFileSync } from "node:fs"
import { startFile } from "#lab/writing"
import { hung } from "../sessions"

export const ANOTHER = "Go on with another model…"

export const at = (session) => `/subagents?session=${session.id}`
export const button = (within, name) => within.getByRole("button", { name, exact: true })
export const region = (page, name) => page.getByRole("region", { name, exact: true })
export const card = (page, title) => region(page, "Needs you").getByRole("listitem").filter({ hasText: title })
export const draftOf = (page) => page.getByRole("group", { name: "Draft" })
export const heading = (page, name) => page.getByRole("main").getByRole("heading", { level: 2, name })

/** A child that hangs in the middle of a file. */
export async function writing(parent, description, path, lines) {
  const child = await hung(parent, { description })
  startFile(child.hanging, path).lines(lines)
  await child.hanging.received()
  return child
}

/** Does what starts a download, and gives the file. */
export async function downloaded(page, act) {
  const [download] = await Promise.all([page.waitForEvent("download"), act()])
  return { name: download.suggestedFilename(), content: readFileSync(await download.path(), "utf8") }
}

export const save = (page) => downloaded(page, () => button(page, "Save as a file").click())
