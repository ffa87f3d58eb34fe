import { spawnSync } from "node:child_process"
import { ensureBuild } from "#binary/index"

const result = spawnSync(await ensureBuild(), process.argv.slice(2), { stdio: "inherit", cwd: process.env.INIT_CWD })
process.exitCode = result.status ?? 1
