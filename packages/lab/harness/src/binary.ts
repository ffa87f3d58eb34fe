import path from "node:path"
import { project, stockBinary } from "#build/binary"
import { executableName, thisMachine } from "#patcher/platform"
import { onPlugin } from "./host"

/** The binary under test: `dist/opencode`, unless `LAB_BINARY` names another or says `stock`. */
export function built() {
  const override = process.env.LAB_BINARY
  if (override === "stock" || onPlugin()) return stock()
  return override ? path.resolve(override) : path.join(project, "dist", executableName("opencode", thisMachine()))
}

/** The official release that the build starts from. */
export const stock = () => stockBinary()
