// spider-rs: follow a site's links, and save each page with its links.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const { Website } = require("@spider-rs/spider-rs");

fs.mkdirSync("pages");
const records = fs.openSync("pages.jsonl", "w");
const website = new Website(process.argv[2]).withReturnPageLinks(true).build();
let delivered = 0;

function save(error, page) {
  if (error) throw error;
  delivered += 1;
  if (page.statusCode !== 200) return;
  const name = createHash("sha256").update(page.content).digest("hex");
  fs.writeFileSync(`pages/${name}.html`, page.content);
  const record = { url: page.url, links: page.links };
  fs.writeSync(records, JSON.stringify(record) + "\n");
}

// Pages still arrive after the crawl has ended, and the subscription would keep Node running.
website.crawl(save).then(() => {
  const visited = website.getLinks().length;
  setInterval(() => delivered >= visited && process.exit(), 5);
});
