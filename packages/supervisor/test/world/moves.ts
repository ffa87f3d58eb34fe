// Random scripts of the moves in play.ts.
import fc from "fast-check"

export const child = fc.nat(2)
export const seed = fc.integer({ min: 1, max: 1000 })

const of = (name, ...input) => fc.tuple(fc.constant(name), ...input)
const onChild = ["answer", "fail", "hang", "cancel", "stop", "interrupt", "prompt"]

export const move = {
  ...Object.fromEntries(onChild.map((name) => [name, of(name, child)])),
  launch: of("launch", fc.boolean()),
  relaunch: of("relaunch", child, fc.boolean()),
  delegate: of("delegate", child, fc.boolean()),
  send: of("send", child, fc.constantFrom("steer", "queue", "interrupt")),
  escape: of("escape"),
  background: of("background"),
  crash: fc.oneof(of("crash"), of("crash", fc.nat(20))),
  outage: of("outage", fc.nat(8), fc.integer({ min: 1, max: 20 }), fc.boolean()),
  wait: of("wait", fc.constantFrom(1, 20, 300, 2500)),
}

export const scripts = (...moves) => fc.array(fc.oneof(...moves), { minLength: 1, maxLength: 12, size: "max" })
