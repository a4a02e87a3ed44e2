import { post } from "./api.js";
import { empty, show } from "./dom.js";

document.getElementById("sign-out").addEventListener("click", async () => {
  if (await post("sign-out", {})) location.assign(new URL("signed-out", import.meta.url));
});

const main = document.querySelector("main");
try {
  const page = await import(`./${main.dataset.page}.js`);
  await page.default(main, main.dataset.item);
} catch (error) {
  show(main, empty("This page can't be shown", error.message));
}
