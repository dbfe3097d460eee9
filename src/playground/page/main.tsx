import { type JSX, render } from "preact";
import { App } from "./app.tsx";
import { useView } from "./server.ts";

function Root(): JSX.Element | null {
  const { view, isCutOff } = useView();
  return (
    <>
      {isCutOff && (
        <p class="cut-off" role="alert">
          Not connected. Open the whole link that tiller printed, while tiller is running.
        </p>
      )}
      {view && <App view={view} />}
    </>
  );
}

// A link with another secret would otherwise change nothing.
addEventListener("hashchange", () => location.reload());
render(<Root />, document.body);
