import { afterAll, onTestFinished } from "vitest"
import { Lab, type LabOptions } from "./lab"

/** One lab for a whole test file: `const lab = await sharedLab()` at its top. */
export async function sharedLab(options?: LabOptions) {
  const lab = await Lab.start(options)
  afterAll(() => lab.stop())
  return lab
}

/** A lab for the current test alone, for one that kills its server or needs another config. */
export async function ownLab(options?: LabOptions) {
  const lab = await Lab.start(options)
  onTestFinished(() => lab.stop())
  return lab
}
