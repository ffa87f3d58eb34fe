import { fileURLToPath } from "node:url"
import { register } from "tsx/esm/api"

/** Runs scripts/<name>.ts. An error that was written for the user is shown without a stack trace. */
export async function runScript(name) {
  // Left to itself, tsx would read the tsconfig.json of whichever folder the user is in.
  register({ tsconfig: false })
  const script = new URL(`${name}.ts`, import.meta.url)
  process.argv[1] = fileURLToPath(script)
  await import(script.href).catch((error) => {
    if (error.name !== "BuildError" && !error.code?.startsWith?.("ERR_PARSE_ARGS")) throw error
    console.error(error.message)
    process.exit(1)
  })
}
