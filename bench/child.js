// Measures one suite's rows for apart.js.
//   node child.js SUITE measure|table OPTIONS
const [suite, method, options] = process.argv.slice(2);
const methods = await import(`./${suite}.js`);
process.send(await methods[method](JSON.parse(options)));
