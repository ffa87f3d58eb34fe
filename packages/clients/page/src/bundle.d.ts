/** A module with all that it imports, which the build bundles for a browser. */
declare module "*?browser" {
  const bundle: { readonly script: string; readonly style: string }
  export default bundle
}

declare module "*.css" {}
