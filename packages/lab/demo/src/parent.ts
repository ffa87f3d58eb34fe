import type { Session, ToolResult } from "#lab/session"
import type { Step } from "#lab/step"

export interface Call extends ToolResult {
  tool: string
  input: Record<string, unknown>
}

/** What happens, in order, for whoever shows it. */
export type Beat =
  | { type: "user" | "parent" | "notice" | "scene"; text: string }
  | { type: "call"; tool: string; input: Record<string, unknown> }
  | { type: "result"; text: string; error: boolean }

export type Narrator = (beat: Beat) => unknown

/** The root's model. It knows what its requests and tool results told it, and nothing else. */
export class Parent {
  readonly calls: Call[] = []

  constructor(
    readonly session: Session,
    /** The step in which the model is about to speak. */
    public step: Step,
    readonly narrate: Narrator,
  ) {}

  async call(tool: string, input: Record<string, unknown>, why: string) {
    await this.say(why)
    await this.narrate({ type: "call", tool, input })
    const result = await this.session.call(tool, input, this.step)
    await this.narrate({ type: "result", text: result.text, error: result.error })
    this.calls.push({ ...result, tool, input })
    if (!result.request) throw new Error(`${tool} ended the parent's run: ${result.text}`)
    this.step = await this.session.step()
    return result
  }

  /** Ends the turn. */
  async answer(text: string) {
    await this.say(text)
    this.step.end()
  }

  private async say(text: string) {
    this.step.text(text)
    await this.narrate({ type: "parent", text })
  }
}
