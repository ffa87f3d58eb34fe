import { expect, test } from "vitest"
import { chromiumPath } from "#lab/chromium"
import { sharedBrowser, sharedLab } from "#lab/vitest"

const lab = await sharedLab()
const browser = await sharedBrowser(lab)

test("a visitor is signed in by a pairing link or the password, or not at all", async () => {
  for (const signIn of ["pairing", "password"] as const)
    expect(await (await browser.visit("/api/info", { signIn })).textContent("body")).toContain(`"pid"`)
  const stranger = await browser.visit("about:blank", { signIn: "none" })
  expect((await stranger.request.get("/api/info")).status()).toBe(401)
})

test("an uncaught error and a request to another origin are failures", async () => {
  const page = await browser.visit("/api/info")
  await page.evaluate((url) => fetch(url).catch(() => {}), lab.modelURL)
  await Promise.all([page.waitForEvent("pageerror"), page.evaluate(`setTimeout(() => { throw new Error("Oops") })`)])
  await expect(browser.reset()).rejects.toThrow(/another origin: http:\/\/127[^]*Oops/)
})

test("a setting that names no browser is said to be wrong", () => {
  expect(() => chromiumPath({ LAB_CHROMIUM: "/no/such/chrome" })).toThrow("LAB_CHROMIUM is /no/such/chrome")
})
