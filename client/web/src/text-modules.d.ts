// esbuild turns an imported .ll file into its text.
declare module "*.ll" {
  const text: string;
  export default text;
}
