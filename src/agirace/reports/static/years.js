// Scrub through the years, and follow a link such as #y2027-labs-openai into whichever year holds it.
{
  const slider = document.getElementById("year");
  const loading = new Map();

  const open = (within, kinds) => within.querySelectorAll(kinds).forEach((each) => (each.open = true));

  const load = async (year) => {
    try {
      const response = await fetch(year.dataset.source);
      if (!response.ok) throw new Error(`status ${response.status}`);
      year.innerHTML = await response.text();
    } catch (error) {
      year.textContent = `This could not be loaded (${error.message}). Is the server still running?`;
      loading.delete(year);
    }
  };

  const loaded = (year) => {
    if (year.dataset.source && !loading.has(year)) loading.set(year, load(year));
    return loading.get(year);
  };

  const show = async (number) => {
    const year = document.getElementById(`y${number}`);
    if (!year) return;
    slider.value = number;
    slider.ariaValueText = document.querySelector(".scrubber output").value = year.dataset.date ?? number;
    await loaded(year);
    if (slider.value !== String(number)) return; // the reader has moved on
    document.querySelectorAll(".year").forEach((each) => each.classList.toggle("shown", each === year));
  };

  const follow = async () => {
    const id = decodeURIComponent(location.hash.slice(1));
    const year = id.match(/^y(\d+)/)?.[1];
    if (year && slider) await show(year);
    const target = id && document.getElementById(id);
    if (!target) return;
    document.querySelector(".sought")?.classList.remove("sought");
    if (target.matches(".entry, tr, details")) target.classList.add("sought");
    if (target.matches("details")) target.open = true;
    // A figure leads to the votes behind it, and a search to the whole of the text.
    if (target.matches(".entry")) open(target, ".draft");
    if (target.matches(".words, .draft, .jury")) open(target, ".draft, .rest");
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  };

  const scrub = () => {
    history.replaceState(null, "", `#y${slider.value}`);
    show(slider.value);
  };

  slider?.addEventListener("input", scrub);
  for (const button of document.querySelectorAll(".scrubber [data-step]")) {
    button.addEventListener("click", () => {
      slider.stepUp(Number(button.dataset.step));
      scrub();
    });
  }
  addEventListener("hashchange", follow);
  // A second click on the same figure changes no address, and should still lead there.
  addEventListener("click", (event) => {
    if (location.hash && event.target.closest("a")?.getAttribute("href") === location.hash) follow();
  });
  addEventListener("beforeprint", () => open(document, ".draft, .rest"));
  follow();
}
