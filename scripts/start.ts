import { ensureBuild } from "#binary/index"
import { runChild } from "./hand-over.js"

await runChild(await ensureBuild(), process.argv.slice(2), { cwd: process.env.INIT_CWD })
