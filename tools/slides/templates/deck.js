// Shows one slide at a time, scaled to the window, and moves between them.
(() => {
  const slides = [...document.querySelectorAll(".slide")];
  const CONTROLS = "a, button, input, select, textarea, summary, .live";
  let current = 0;
  let notesWindow = null;
  let typedNumber = "";

  const hasHiddenAnswer = (slide) => slide.matches(":not(.answered):has(.answer)");

  function show(index, answered = false) {
    current = Math.max(0, Math.min(slides.length - 1, index));
    const slide = slides[current];
    if (document.activeElement?.closest(`.slide:not(#${slide.id})`)) {
      document.activeElement.blur();
    }
    slides.forEach((each) => each.classList.toggle("current", each === slide));
    slide.classList.toggle("answered", answered);
    shrinkToFit(slide.querySelector(".text"));
    history.replaceState(null, "", `#${slide.id}`);
    document.getElementById("announcement").textContent = describe(current);
    writeNotes();
  }

  function describe(index) {
    const title = slides[index].querySelector("h1, h2").textContent;
    return `Slide ${index + 1} of ${slides.length}: ${title}`;
  }

  // The slides were measured in Arial. A machine without it may need more room for its font.
  function shrinkToFit(text) {
    for (let zoom = 0.97; text?.scrollHeight > text?.clientHeight + 1; zoom -= 0.03) {
      if (zoom < 0.7) break;
      for (const item of text.children) item.style.zoom = zoom;
    }
  }

  function writeNotes() {
    if (!notesWindow || notesWindow.closed) return;
    const { body } = notesWindow.document;
    const add = (tag, text) => {
      body.appendChild(document.createElement(tag)).textContent = text;
    };
    body.replaceChildren(document.getElementById("glyphs").cloneNode(true));
    add("h2", describe(current));
    body.append(slides[current].querySelector(".notes")?.content.cloneNode(true) ?? "");
    for (const answer of slides[current].querySelectorAll(".answer")) {
      body.append(answer.firstChild.cloneNode(true));
    }
    if (current + 1 < slides.length) add("h3", `Next. ${describe(current + 1)}`);
    notesWindow.scrollTo(0, 0);
  }

  const actions = {
    next() {
      if (hasHiddenAnswer(slides[current])) show(current, true);
      else if (current + 1 < slides.length) show(current + 1);
    },
    previous() {
      if (slides[current].matches(".answered:has(.answer)")) show(current);
      else show(current - 1, true);
    },
    first: () => show(0),
    last: () => show(slides.length - 1),
    contents: () => show(1),
    blank: () => document.body.classList.toggle("blank"),
    print: () => print(),
    fullScreen() {
      if (document.fullscreenElement) document.exitFullscreen();
      else document.documentElement.requestFullscreen?.();
    },
    notes() {
      if (notesWindow && !notesWindow.closed) return notesWindow.focus();
      notesWindow = open("", "", "popup,width=760,height=800");
      if (!notesWindow) return alert("Allow pop-up windows for this page to see the notes.");
      notesWindow.document.head.append(document.querySelector("style").cloneNode(true));
      notesWindow.document.title = `Notes for ${document.title}`;
      notesWindow.document.body.className = "speaker";
      notesWindow.addEventListener("keydown", onKey);
      writeNotes();
    },
  };
  const KEYS = {
    ArrowRight: "next",
    ArrowDown: "next",
    PageDown: "next",
    " ": "next",
    Enter: "next",
    ArrowLeft: "previous",
    ArrowUp: "previous",
    PageUp: "previous",
    Backspace: "previous",
    Home: "first",
    End: "last",
    b: "blank",
    ".": "blank",
    c: "contents",
    f: "fullScreen",
    n: "notes",
  };

  function onKey(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Escape") return target.blur?.();
    // A figure's controls keep their keys, apart from the two that a remote control sends.
    if (target.matches?.(".exhibit :not(button)") && !key.startsWith("Page")) return;
    if (target.closest?.("a, button") && [" ", "Enter"].includes(key)) return;
    if (/^\d$/.test(key)) {
      typedNumber += key;
      return;
    }
    const action = actions[KEYS[key] ?? KEYS[key.toLowerCase()]];
    if (key === "Enter" && typedNumber) show(Number(typedNumber) - 1);
    else if (key === " " && event.shiftKey) actions.previous();
    else action?.();
    typedNumber = "";
    if (action) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
  addEventListener("keydown", onKey, true);

  addEventListener("click", (event) => {
    const button = event.target.closest("nav [data-action]");
    if (button) {
      actions[button.dataset.action]();
      if (event.detail) button.blur(); // or the space bar would press it again
      return;
    }
    // The path is used because a figure may have redrawn the element that was clicked.
    const onControl = event.composedPath().some((each) => each.matches?.(`${CONTROLS}, nav`));
    if (onControl || !getSelection().isCollapsed) return;
    actions[event.clientX < innerWidth / 4 ? "previous" : "next"]();
  });

  let touch = null;
  addEventListener("touchstart", ({ touches, target }) => {
    const isSwipe = touches.length === 1 && visualViewport.scale < 1.05;
    touch = isSwipe && !target.closest(CONTROLS) ? touches[0] : null;
  });
  addEventListener("touchend", ({ changedTouches: [end] }) => {
    if (!touch) return;
    const [across, down] = [end.clientX - touch.clientX, end.clientY - touch.clientY];
    if (Math.abs(across) > Math.max(40, Math.abs(down))) {
      actions[across < 0 ? "next" : "previous"]();
    }
  });

  let idleTimer = null;
  function wake() {
    document.body.classList.remove("idle");
    clearTimeout(idleTimer);
    idleTimer = setTimeout(() => document.body.classList.add("idle"), 2500);
  }
  addEventListener("pointermove", wake);
  addEventListener("pointerdown", wake);

  function scale() {
    const { clientWidth, clientHeight } = document.documentElement;
    const factor = Math.min(clientWidth / 1280, clientHeight / 720);
    document.documentElement.style.setProperty("--scale", factor);
  }
  const followAddress = () => show(Number(location.hash.match(/\d+/)?.[0] ?? 1) - 1);
  addEventListener("resize", scale);
  addEventListener("hashchange", followAddress);
  addEventListener("pagehide", () => notesWindow?.close());
  addEventListener("beforeprint", () => {
    slides.forEach((slide) => shrinkToFit(slide.querySelector(".text")));
  });
  scale();
  wake();
  followAddress();
})();
