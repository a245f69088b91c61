// Measures one suite's rows for ../table.js.
//   node rows.js SUITE OPTIONS
const [suite, options] = process.argv.slice(2);
const { table } = await import(`../${suite}.js`);
process.send(await table(JSON.parse(options)));
