import { ensureBuild, stockBinary } from "#binary/index"
import { demo } from "#demo/demo"

if (!(await demo({ ours: await ensureBuild(), stock: stockBinary() }))) process.exitCode = 1
