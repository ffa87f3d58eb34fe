import { join } from "node:path"
import { ensureBuild, project } from "#build/binary"
import { screenshot } from "#demo/screenshot"
import { parse, text, typed } from "./arguments"

const usage = `Usage: npm run screenshot -- [options]
Takes the README's picture of the page, on the scene of \`npm run demo -- --web\`. It needs Chromium or Chrome.
  --out <file>  where it goes, in place of docs/page.png`

const { values } = parse(usage, { out: text })
const out = values.out ? typed(values.out) : join(project, "docs", "page.png")
await screenshot(await ensureBuild(), out)
console.log(`Wrote ${out}`)
