import { type JSX, render } from "preact";
import { App } from "./app.tsx";
import { useView } from "./api.ts";

function Root(): JSX.Element | null {
  const { view, isDisconnected } = useView();
  return (
    <>
      {isDisconnected && (
        <p class="disconnected" role="alert">
          Not connected. Open the whole link that tiller printed, while tiller is running.
        </p>
      )}
      {view && <App view={view} isDisconnected={isDisconnected} />}
    </>
  );
}

// The secret is in the URL's fragment, and a browser does not reload when only the fragment changes.
addEventListener("hashchange", () => location.reload());
render(<Root />, document.body);
