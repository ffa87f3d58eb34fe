import { spawnSync } from "node:child_process"
import { existsSync, rmSync, writeFileSync } from "node:fs"
import path from "node:path"
import { project } from "#build/binary"

/** The programs that the lab takes from conda-forge, and the packages that each needs. */
const packages = {
  // With shellcheck beside it, actionlint also checks the scripts of a workflow.
  actionlint: ["actionlint=1.7.12", "shellcheck"],
  // The one that macOS 12 comes with.
  sqlite3: ["sqlite=3.37.0"],
  "llama-server": ["llama.cpp=9222"],
  // With what llama.cpp's converter imports. PyPI's torch would bring gigabytes of CUDA with it.
  python: ["python=3.12", "pytorch-cpu=2.13.0", "transformers=5.17.0", "sentencepiece=0.2.1", "pip"],
}

/** The path of one of them. Its first use installs it in node_modules/.cache. */
export function condaProgram(name: keyof typeof packages) {
  const specs = packages[name]
  const prefix = path.join(project, "node_modules", ".cache", "conda", specs.join("+").replaceAll("=", "-"))
  const done = path.join(prefix, "installed")
  if (!existsSync(done)) {
    rmSync(prefix, { recursive: true, force: true })
    const args = [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "-c",
      "conda-forge",
      ...specs,
    ]
    const { status, error, stderr } = spawnSync("micromamba", args, { encoding: "utf8" })
    if (error) throw new Error(`The lab gets ${name} with micromamba. Install that, and put it on the PATH.`)
    if (status !== 0) throw new Error(`micromamba could not install ${specs.join(" and ")}:\n${stderr}`)
    writeFileSync(done, "")
  }
  const places = [`bin/${name}`, `bin/${name}.exe`, `Library/bin/${name}.exe`].map((file) => path.join(prefix, file))
  return places.find((file) => existsSync(file)) ?? path.join(prefix, "bin", name)
}
