/** @jsxImportSource solid-js */
import { createSignal } from "solid-js"
import { render } from "solid-js/web"
import { signInPath } from "../address"
import "./base.css"

const base64 = (text: string) => btoa(String.fromCharCode(...new TextEncoder().encode(text)))

/** Trades the password for opencode's own cookie, so that the page keeps no secret. Gives what went wrong. */
async function signIn(password: string) {
  const headers = { authorization: `Basic ${base64(`opencode:${password}`)}` }
  const response = await fetch("/api/pair", { method: "POST", headers })
  if (response.status === 401) return "That is not the server's password."
  if (!response.ok) return `The server answered ${response.status}. Try again.`
  const { code } = await response.json()
  location.replace(signInPath(code, new URLSearchParams(location.search).get("session") ?? ""))
}

function SignIn() {
  const [password, setPassword] = createSignal("")
  const [error, setError] = createSignal<string>()
  const submit = async (event: Event) => {
    event.preventDefault()
    setError(await signIn(password()).catch(() => "The server does not answer. Check that it runs."))
  }
  return (
    <main class="sign-in">
      <form onSubmit={submit}>
        <h1>Sign in to see subagents</h1>
        <p>
          Run <code>opencode-supervise subagent open</code> for a new link that signs you in. Each works once. Or give
          the password that the server was started with.
        </p>
        <label>
          Password
          <input type="password" required autofocus onInput={(event) => setPassword(event.currentTarget.value)} />
        </label>
        <p role="alert" class="error">
          {error()}
        </p>
        <button class="primary">Sign in</button>
      </form>
    </main>
  )
}

render(SignIn, document.body)
