// Takes an image that is chosen, dropped, pasted or photographed, and shows the server's answer.
const find = (selector) => document.querySelector(selector);
const [drop, video, camera, status, answer] = ["#drop", "video", "#camera", "#status", "#answer"].map(find);
let latest = 0;

function say(text, isProblem = false) {
  status.textContent = text;
  status.className = isProblem ? "warning" : "muted";
}

async function classify(file) {
  if (!file) return;
  const turn = ++latest;
  answer.replaceChildren();
  if (file.size > Number(drop.dataset.maxBytes)) return say(drop.dataset.tooLarge, true);
  say("Looking…");
  try {
    const reply = await fetch("explain", { method: "POST", body: file });
    const text = await reply.text();
    if (turn !== latest) return;
    if (!reply.ok) return say(JSON.parse(text).error, true);
    say("");
    answer.innerHTML = text;
  } catch {
    say("The server did not answer. Is it still running?", true);
  }
}

// A phone opens its camera by itself. A laptop needs to be shown its webcam first.
async function useWebcam(event) {
  if (!navigator.mediaDevices || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  if (video.hidden) {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true }).catch(() => null);
    if (!video.srcObject) return say("There is no camera, or it is not allowed.", true);
  } else {
    const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    canvas.toBlob(classify, "image/jpeg", 0.95);
    video.srcObject.getTracks().forEach((track) => track.stop());
  }
  video.hidden = !video.hidden;
  camera.firstChild.textContent = video.hidden ? "Take a photo" : "Use this view";
}

camera.addEventListener("click", useWebcam);
for (const input of document.querySelectorAll("input")) {
  input.addEventListener("change", () => classify(input.files[0]).then(() => (input.value = "")));
}
document.addEventListener("paste", (event) => classify(event.clipboardData.files[0]));
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    drop.classList.toggle("over", name === "dragover");
    if (name === "drop") classify(event.dataTransfer.files[0]);
  });
}
