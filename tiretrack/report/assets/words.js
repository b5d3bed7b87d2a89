// The page's language.

let language = "en";
const word = (key) => data.words[language][key];

function decimal(text) {
  return language === "pt" ? text.replace(".", ",") : text.replace(",", ".");
}

function preferredLanguage() {
  const asked = navigator.languages.map((tag) => tag.slice(0, 2).toLowerCase());
  return asked.find((code) => code in data.words) ?? "en";
}

function translate(code) {
  language = byId("language").value = code;
  document.documentElement.lang = code === "pt" ? "pt-BR" : code;
  for (const element of document.querySelectorAll("[data-t]")) element.textContent = word(element.dataset.t);
  for (const element of document.querySelectorAll("data")) element.textContent = decimal(element.textContent);
  for (const image of document.querySelectorAll("article img")) image.alt = word("picture");
}
