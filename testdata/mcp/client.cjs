// Calls each tool at a URL with the TypeScript client, and prints what it accepts or throws.
const [url, installed] = process.argv.slice(2);
const sdk = (path) => require(require.resolve(`@modelcontextprotocol/sdk/${path}`, { paths: [installed] }));
const { Client } = sdk("client/index.js");
const { StreamableHTTPClientTransport } = sdk("client/streamableHttp.js");

(async () => {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  const got = {};
  for (const { name, outputSchema } of (await client.listTools()).tools) {
    const result = await client.callTool({ name, arguments: {} }).then((r) => r.structuredContent, String);
    got[name] = { schema: outputSchema, result };
  }
  await client.close();
  console.log(JSON.stringify(got));
})();
