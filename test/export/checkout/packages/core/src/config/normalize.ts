type Document = Record<string, unknown>
type Remark = { readonly kind: "invalid" | "other"; readonly path: readonly string[]; readonly message: string }

export function normalizeExperimental(input: Document, encoded: Document, diagnostics: Remark[]) {
  if (diagnostics.length === 0) encoded.experimental = input.experimental
}
