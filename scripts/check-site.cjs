// Run by check-site.sh.
const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [site, screenshots] = process.argv.slice(2).map((folder) => path.resolve(folder));
const views = [
  { name: "desktop", viewport: { width: 1200, height: 900 }, colorScheme: "light" },
  { name: "phone", viewport: { width: 375, height: 800 }, colorScheme: "dark" },
];

function isBroken(link) {
  const url = new URL(link);
  if (url.protocol !== "file:") return !url.protocol.startsWith("http");
  const target = fileURLToPath(url);
  if (!fs.existsSync(target)) return true;
  return url.hash !== "" && !fs.readFileSync(target, "utf8").includes(`id="${url.hash.slice(1)}"`);
}

async function main() {
  const files = fs.readdirSync(site, { recursive: true }).filter((file) => /\.(html|svg)$/.test(file));
  const problems = files.length ? [] : ["there are no pages"];
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
  for (const { name, ...view } of views) {
    const page = await browser.newPage(view);
    const report = (problem) => problems.push(`${page.url()} (${name}): ${problem}`);
    page.on("console", (message) => message.type() === "error" && report(message.text()));
    page.on("pageerror", report);
    page.on("request", (request) => /^(file|data):/.test(request.url()) || report(`loads ${request.url()}`));
    for (const file of files) {
      await page.goto(pathToFileURL(path.join(site, file)).href);
      if (await page.$("parsererror")) report("is not well-formed");
      if (file.endsWith(".svg")) continue;
      const links = await page.$$eval("a[href]", (all) => all.map((link) => link.href));
      links.filter(isBroken).forEach((link) => report(`broken link ${link}`));
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) report("is too wide");
      if (screenshots) await page.screenshot({ path: path.join(screenshots, `${file}-${name}.png`), fullPage: true });
    }
  }
  await browser.close();
  console.log(problems.join("\n") || `${files.length} files, no problems`);
  process.exitCode = problems.length ? 1 : 0;
}

main();
