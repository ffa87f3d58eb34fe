import { chromium, type Browser, type BrowserContext, type BrowserContextOptions } from "playwright-core"
import { chromiumPath } from "./chromium"
import type { Lab } from "./lab"

/** Without these, Chromium calls its makers' servers as it starts. */
const quiet = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
]

export interface VisitOptions extends BrowserContextOptions {
  /** `pairing`, the default, follows a link of `opencode pair`. `password` answers the browser's own prompt. */
  signIn?: "pairing" | "password" | "none"
  /** The origins besides the server's to which the page may send requests. */
  origins?: string[]
  /** Problems that the test expects. A request to another origin is stopped all the same. */
  tolerate?: RegExp
}

/** A headless Chromium that visits a lab's server. */
export class LabBrowser {
  private readonly problems: string[] = []
  private readonly contexts = new Set<BrowserContext>()

  static async start(lab: Lab) {
    return new LabBrowser(lab, await chromium.launch({ executablePath: chromiumPath(), args: quiet }))
  }

  private constructor(
    private readonly lab: Lab,
    private readonly browser: Browser,
  ) {}

  /** Opens a path of the server, or a whole address, in a new profile. Gives Playwright's page. */
  async visit(address: string, { signIn = "pairing", origins = [], tolerate, ...options }: VisitOptions = {}) {
    // A lab that started no server has no `server.url`, so its tests give a whole address.
    const server = /^https?:/.test(address) ? new URL(address).origin : this.lab.server.url
    const context = await this.browser.newContext({
      baseURL: server,
      viewport: { width: 1280, height: 800 },
      // A service worker's requests would pass by the check of their origin.
      serviceWorkers: "block",
      httpCredentials:
        signIn === "password" ? { username: "opencode", password: this.lab.sandbox.password } : undefined,
      ...options,
    })
    this.contexts.add(context)
    context.setDefaultTimeout(this.lab.waits.timeout)

    const report = (problem: string) => tolerate?.test(problem) || this.problems.push(problem)
    context.on("weberror", (error) => report(`Page error: ${error.error().stack ?? error.error().message}`))
    context.on("console", (message) => {
      if (/Content Security Policy|Trusted ?(Type|HTML)/i.test(message.text())) report(`Policy: ${message.text()}`)
    })
    await context.route(
      (url) => url.protocol.startsWith("http") && ![server, ...origins].includes(url.origin),
      (route) => {
        report(`Request to another origin: ${route.request().url()}`)
        return route.abort()
      },
    )

    if (signIn === "pairing") {
      const { code } = await this.lab.http.post("/pair")
      // This stores the cookie in the profile, and spares it the web client, to which the link goes on.
      await context.request.get(`/auth/connect/${code}`, { headers: { accept: "text/html" }, maxRedirects: 0 })
    }
    const page = await context.newPage()
    await page.goto(address)
    return page
  }

  /** Closes every page. Throws if one had an uncaught error, broke its security policy or called another origin. */
  async reset() {
    await Promise.all([...this.contexts].map((context) => context.close()))
    this.contexts.clear()
    const problems = this.problems.splice(0)
    if (problems.length > 0) throw new Error(`In the browser:\n${problems.join("\n")}`)
  }

  stop() {
    return this.reset().finally(() => this.browser.close())
  }
}
