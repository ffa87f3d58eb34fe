import { execFileSync } from "node:child_process"
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import { format } from "prettier"
import { project as root } from "#build/binary"
import { mapSpecifiers } from "#exporter/imports"
import { Project } from "#exporter/project"
import { layout } from "#patches/layout"
import { run } from "../command"

export const project = new Project(root, layout)

const plainNode = `import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"

export const node = makeGlobalNode({ service: Service, layer: Layer.succeed(Service, {} as Interface), deps: [] })`

/**
 * A stand-in for upstream's repository, with none of its code. checkout/ has a small file of the same shape for each one
 * that a pull request edits. A module that the layout lists as described is our description of it, followed by its file
 * in checkout/ or by a plain node.
 */
export async function fixture(parent) {
  const folder = mkdtempSync(join(parent, "checkout "))
  cpSync(join(import.meta.dirname, "checkout"), folder, { recursive: true })
  for (const [ours, path] of Object.entries(layout.described)) {
    if (!path.startsWith("packages/core/")) continue
    const described = project
      .read(ours)
      .replace(/^(import .*app-node\.js"|import type .*"#api\/.*|export const node = .*)$/gm, "")
      .replace(/(?<=^import .*)type Effect(?=.* from "effect"$)/m, "Effect")
    const description = mapSpecifiers(path, described, (specifier) => {
      const imported = project.resolve(specifier, ours)
      return imported ? project.specifier(path, layout.described[imported]) : specifier
    })
    const plain = description.includes("class Service") ? plainNode : ""
    const wiring = existsSync(join(folder, path)) ? readFileSync(join(folder, path), "utf8") : plain
    const options = { filepath: path, semi: false, printWidth: 120 }
    write(folder, path, await format(`${description}\n${wiring}`, options))
  }
  git(folder, "init", "--initial-branch=dev")
  git(folder, "config", "user.name", "Fixture")
  git(folder, "config", "user.email", "fixture@example.invalid")
  git(folder, "config", "commit.gpgsign", "false")
  commit(folder)
  return folder
}

/** Type-checks files of a checkout against the packages of 2.3.0, the newest that we have. npm keeps them beneath one alias. */
export function typecheck(folder, include) {
  const link = (from, to) => {
    mkdirSync(dirname(join(folder, to)), { recursive: true })
    symlinkSync(from, join(folder, to), "junction")
  }
  link(join(root, "node_modules"), "node_modules")
  const alias = join(root, "node_modules/opencode-plugin-2.3")
  link(alias, "packages/node_modules/@opencode/plugin")
  for (const name of [
    "effect",
    ...readdirSync(join(alias, "node_modules/@opencode")).map((each) => `@opencode/${each}`),
  ])
    link(join(alias, "node_modules", name), `packages/node_modules/${name}`)
  // The stand-in's own modules take the place of the published ones, which it can reach as `published-*`.
  const schemas = readdirSync(join(folder, "packages/schema/src")).filter((name) => name.endsWith(".ts"))
  link(join(alias, "node_modules/@opencode/schema/dist"), "packages/node_modules/published-schema")
  link(join(alias, "dist"), "packages/node_modules/published-plugin")
  const paths = {
    "@opencode/core/*": ["./packages/core/src/*"],
    "@opencode/plugin/effect/plugin": ["./packages/plugin/src/effect/plugin.ts"],
    "drizzle-orm": ["./packages/drizzle-orm.ts"],
    ...Object.fromEntries(
      schemas.map((name) => [`@opencode/schema/${name.slice(0, -3)}`, [`./packages/schema/src/${name}`]]),
    ),
  }
  write(folder, "packages/drizzle-orm.ts", project.read("patches/host/src/drizzle.ts"))
  const config = {
    extends: join(root, "tsconfig.json"),
    compilerOptions: { paths },
    include,
    exclude: [],
  }
  write(folder, "tsconfig.json", JSON.stringify(config))

  const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc")
  return run(process.execPath, [tsc], { cwd: folder })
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
