export interface Endpoint {
  readonly url: string
  readonly auth?: { readonly username: string; readonly password: string }
  /** Only a private server has it. */
  readonly pid?: number
}

/** The header that lets a request in. */
export const authorization = ({ auth }: Endpoint): Record<string, string> =>
  auth ? { authorization: `Basic ${Buffer.from(`${auth.username}:${auth.password}`).toString("base64")}` } : {}
