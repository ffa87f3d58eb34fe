// `npm run demo -- --tui` without its build and its pauses.
import { demoInTui } from "#demo/tui"

if (!(await demoInTui(process.argv[2], 0))) process.exitCode = 1
