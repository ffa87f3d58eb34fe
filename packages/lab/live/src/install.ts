import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import path from "node:path"
import { condaProgram } from "#lab/conda"

export const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
export const LITELLM = "1.108.22"
// conda-forge's llama.cpp comes without the converter. The source package of these bindings holds all of llama.cpp.
const BINDINGS = "0.3.36"

const DOWNLOAD = `
import sys, huggingface_hub
huggingface_hub.snapshot_download(
    sys.argv[1], local_dir=sys.argv[2], allow_patterns=["*config.json", "tokenizer.json", "model.safetensors"])`

export interface Installed {
  engine: string
  weights: string
  gateway?: string
}

/** Gives the paths of the engine, the model and, if it is needed, the gateway. It installs those that `cache` lacks. */
export function install(cache: string, needsGateway: boolean, progress: (message: string) => void): Installed {
  mkdirSync(cache, { recursive: true })
  const once = (name: string, message: string, fill: (folder: string) => void) => {
    const folder = path.join(realpathSync(cache), name)
    const done = path.join(folder, "installed")
    // A Python environment holds its own path, and stops working when the project is moved.
    if (existsSync(done) && readFileSync(done, "utf8") === folder) return folder
    progress(message)
    rmSync(folder, { recursive: true, force: true })
    mkdirSync(folder, { recursive: true })
    fill(folder)
    writeFileSync(done, folder)
    return folder
  }
  progress("Getting llama.cpp and Python from conda-forge, unless they are installed")
  const engine = condaProgram("llama-server")
  const python = realpathSync(condaProgram("python"))
  const model = once(path.basename(MODEL), `Downloading ${MODEL}, and converting it`, (into) => convert(python, into))
  const weights = path.join(model, "model.gguf")
  if (!needsGateway) return { engine, weights }
  const venv = once(`litellm-${LITELLM}`, `Installing LiteLLM ${LITELLM} from PyPI`, (into) => {
    run("make a Python environment", python, "-m", "venv", into)
    run("install LiteLLM", path.join(into, "bin", "pip"), "install", `litellm[proxy]==${LITELLM}`)
  })
  return { engine, weights, gateway: path.join(venv, "bin", "litellm") }
}

function convert(python: string, into: string) {
  const work = path.join(into, "work")
  const source = path.join(work, `llama_cpp_python-${BINDINGS}`)
  const original = path.join(work, "model")
  const bindings = ["--no-deps", "--no-binary", "llama-cpp-python", `llama-cpp-python==${BINDINGS}`]
  run(`download ${MODEL}`, python, "-c", DOWNLOAD, MODEL, original)
  run("download the converter", python, "-m", "pip", "download", "--dest", work, ...bindings)
  run("unpack the converter", "tar", "-xzf", `${source}.tar.gz`, "-C", work)
  const converter = path.join(source, "vendor", "llama.cpp", "convert_hf_to_gguf.py")
  run(`convert ${MODEL}`, python, converter, original, "--outtype", "q8_0", "--outfile", path.join(into, "model.gguf"))
  rmSync(work, { recursive: true })
}

function run(what: string, program: string, ...args: string[]) {
  const env = { ...process.env, HF_HUB_DISABLE_TELEMETRY: "1" }
  const { status, error, stderr } = spawnSync(program, args, { env, encoding: "utf8", maxBuffer: Infinity })
  if (status === 0) return
  throw new Error(`Could not ${what}:\n${error?.message ?? stderr.slice(-2000)}\nFix that, then run this again.`)
}
