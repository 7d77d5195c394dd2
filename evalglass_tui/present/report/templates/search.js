"use strict";
const search = document.getElementById("search");
if (search) {
  const examples = [...document.querySelectorAll(".examples > li")];
  let texts = null;

  function applySearch() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    texts ??= examples.map((example) => example.textContent.toLowerCase());
    examples.forEach((example, place) => {
      example.hidden = !words.every((word) => texts[place].includes(word));
    });
    const shown = examples.filter((example) => getComputedStyle(example).display !== "none").length;
    const counts = [shown, examples.length].map((count) => count.toLocaleString("en"));
    document.getElementById("found").textContent = `${counts[0]} of the ${counts[1]} in this report`;
  }

  document.getElementById("searching").hidden = false;
  document.querySelector(".filters").addEventListener("input", applySearch);
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search && !(event.ctrlKey || event.metaKey || event.altKey)) {
      event.preventDefault();
      search.focus();
    }
  });
}
