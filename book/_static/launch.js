// On a page that was opened from disk, a browser ignores a link's `download` attribute and
// shows the notebook as text. It also refuses to fetch the file. It does load a script, so the
// build puts one beside each notebook, which passes the notebook's text to this function.
window.rlbookSaveNotebook = (name, text) => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  link.download = name;
  link.click();
};

document.addEventListener("click", (event) => {
  const link = event.target.closest?.('a[download][href$=".ipynb"]');
  if (!link || location.protocol !== "file:") return;
  event.preventDefault();
  const script = document.createElement("script");
  script.src = `${link.href}.js`;
  script.onerror = () => location.assign(link.href);
  document.head.append(script);
});
