import { execFileSync } from "node:child_process"
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { createRequire } from "node:module"
import { basename, dirname, join } from "node:path"
import { format } from "prettier"
import { project as root } from "#build/binary"
import { mapSpecifiers } from "#exporter/imports"
import { Project } from "#exporter/project"
import { bun } from "#patcher/build"
import { thisMachine } from "#patcher/platform"
import { layout } from "#build/patches/layout"
import { run } from "../command"

export const project = new Project(root, layout)

export const upstreams = ["2.2.5", "2.3.0"]

const plainNode = `import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"

export const node = makeGlobalNode({ service: Service, layer: Layer.succeed(Service, {} as Interface), deps: [] })`

/**
 * A stand-in for upstream's repository, with none of its code. checkout/ has a small file of the same shape for each one
 * that the series edits. A module that runtime/host describes is that description, followed by its file in checkout/ or
 * by a plain node. For 2.3.0, checkout-2.3.0/ is laid over it, where an empty file takes one away.
 */
export async function fixture(parent, upstream = "2.2.5") {
  const project = new Project(root, layout, upstream)
  const folder = mkdtempSync(join(parent, "checkout "))
  for (const tree of ["checkout", `checkout-${upstream}`].map((name) => join(import.meta.dirname, name)))
    if (existsSync(tree)) cpSync(tree, folder, { recursive: true })
  for (const ours of project.files("runtime/host/src").filter((each) => !each.endsWith(".d.ts"))) {
    const path = project.original(ours)
    if (!path.startsWith("packages/core/") || project.leftOut(ours)) continue
    const described = project
      .read(ours)
      .replace(/^(import .*app-node\.js"|export const node = .*)$/gm, "")
      .replace(/(?<=^import .*)type Effect(?=.* from "effect"$)/m, "Effect")
    const description = mapSpecifiers(path, described, (specifier) => {
      const imported = project.resolve(specifier, ours)
      return imported ? project.specifier(path, project.original(imported)) : specifier
    })
    const plain = description.includes("class Service") ? plainNode : ""
    const wiring = existsSync(join(folder, path)) ? readFileSync(join(folder, path), "utf8") : plain
    const options = { filepath: path, semi: false, printWidth: 120 }
    write(folder, path, await format(`${description}\n${wiring}`, options))
  }
  for (const path of readdirSync(folder, { recursive: true }).map((each) => join(folder, each)))
    if (statSync(path).isFile() && statSync(path).size === 0) rmSync(path)
  git(folder, "init", "--initial-branch=dev")
  git(folder, "config", "user.name", "Fixture")
  git(folder, "config", "user.email", "fixture@example.invalid")
  git(folder, "config", "commit.gpgsign", "false")
  commit(folder)
  return folder
}

/**
 * Gives a checkout the published packages of its upstream, and ways to run the type check and Bun in it. No packages of
 * 2.2.5 are published, so that gets those of 2.1.4. npm keeps those of 2.3.0, with their `effect`, beneath one alias.
 */
export function install(folder, upstream, include = ["packages"]) {
  const link = (from, to) => {
    mkdirSync(dirname(join(folder, to)), { recursive: true })
    symlinkSync(from, join(folder, to), "junction")
  }
  link(join(root, "node_modules"), "node_modules")
  const alias = join(root, "node_modules/opencode-plugin-2.3")
  if (upstream === "2.3.0") {
    link(alias, "packages/node_modules/@opencode/plugin")
    for (const name of [
      "effect",
      ...readdirSync(join(alias, "node_modules/@opencode")).map((each) => `@opencode/${each}`),
    ])
      link(join(alias, "node_modules", name), `packages/node_modules/${name}`)
  }
  // The stand-in's own schemas take the place of the published ones, which it can reach as `published-schema/*`.
  const schemas = readdirSync(join(folder, "packages/schema/src")).filter(
    (name) => name.endsWith(".ts") && name !== "agent.ts",
  )
  const published = join(upstream === "2.3.0" ? alias : root, "node_modules/@opencode/schema/dist")
  link(published, "packages/node_modules/published-schema")
  const paths = {
    "@opencode/core/*": ["./packages/core/src/*"],
    // In 2.1.4 that is still the root of the package.
    ...(upstream === "2.2.5" && { "@opencode/ai/effect": ["./node_modules/@opencode/ai/dist/index"] }),
    "drizzle-orm": ["./packages/drizzle-orm.ts"],
    ...Object.fromEntries(
      schemas.map((name) => [`@opencode/schema/${name.slice(0, -3)}`, [`./packages/schema/src/${name}`]]),
    ),
  }
  for (const path of project.files("runtime/host/src").filter((each) => each.endsWith(".d.ts")))
    write(folder, `packages/${basename(path)}`, project.read(path))
  write(folder, "packages/drizzle-orm.ts", project.read("runtime/host/src/drizzle.ts"))
  const config = {
    extends: join(root, "tsconfig.json"),
    compilerOptions: { paths },
    include,
    exclude: [],
  }
  write(folder, "tsconfig.json", JSON.stringify(config))

  const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc")
  const version = project.manifest.devDependencies["bun-types"]
  return {
    typecheck: () => run(process.execPath, [tsc], { cwd: folder }),
    bun: (...args) =>
      run(bun(version, thisMachine(), { project: root, cache: folder, log() {} }), args, { cwd: folder }),
  }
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
