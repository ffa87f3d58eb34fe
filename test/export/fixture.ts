import { execFileSync } from "node:child_process"
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { format } from "prettier"
import { project as root } from "#build/binary"
import { mapSpecifiers } from "#exporter/imports"
import { Project } from "#exporter/project"
import { layout } from "#build/patches/layout"

export const project = new Project(root, layout)

const written = join(import.meta.dirname, "checkout")

const plainNode = `import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"

export const node = makeGlobalNode({ service: Service, layer: Layer.succeed(Service, {} as Interface), deps: [] })`

/**
 * A stand-in for upstream's repository, with none of its code. checkout/ has a small file of the same shape for each one
 * that the series edits. A module that runtime/host describes is that description, followed by its file in checkout/ or
 * by a plain node.
 */
export async function fixture(parent) {
  const folder = mkdtempSync(join(parent, "checkout "))
  cpSync(written, folder, { recursive: true })
  for (const name of readdirSync(join(root, "runtime/host/src")).filter((each) => !each.endsWith(".d.ts"))) {
    const ours = `runtime/host/src/${name}`
    const path = project.original(ours)
    if (!path.startsWith("packages/core/")) continue
    const described = project.read(ours).replace(/^(import .*app-node\.js"|export const node = .*)$/gm, "")
    const description = mapSpecifiers(path, described, (specifier) => {
      const imported = project.resolve(specifier, ours)
      return imported ? project.specifier(path, project.original(imported)) : specifier
    })
    const plain = description.includes("class Service") ? plainNode : ""
    const wiring = existsSync(join(written, path)) ? readFileSync(join(written, path), "utf8") : plain
    const options = { filepath: path, semi: false, printWidth: 120 }
    write(folder, path, await format(`${description}\n${wiring}`, options))
  }
  git(folder, "init", "--initial-branch=v2")
  git(folder, "config", "user.name", "Fixture")
  git(folder, "config", "user.email", "fixture@example.invalid")
  git(folder, "config", "commit.gpgsign", "false")
  commit(folder)
  return folder
}

export function git(cwd, ...args) {
  return execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity }).trimEnd()
}

export function write(folder, path, text) {
  mkdirSync(dirname(join(folder, path)), { recursive: true })
  writeFileSync(join(folder, path), text)
}

export function commit(folder) {
  git(folder, "add", "--all")
  git(folder, "commit", "--message", "Fixture")
}

/** All of a repository that an export could change. */
export function state(folder) {
  return {
    head: git(folder, "rev-parse", "HEAD"),
    status: git(folder, "status", "--porcelain", "--branch"),
    changes: git(folder, "diff", "HEAD"),
    branches: git(folder, "branch", "--format=%(refname:short)").split("\n"),
    objects: git(folder, "count-objects"),
  }
}
