package publish

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// browser is a tab of Chromium, driven with real clicks and keys through its debugging pipe.
type browser struct {
	t       *testing.T
	in      *os.File
	out     *bufio.Reader
	id      int
	session string
}

func newBrowser(t *testing.T, width int) *browser {
	t.Helper()
	// On Ubuntu 24.04 only Chrome may use its sandbox: https://github.com/actions/runner-images/issues/12096.
	browsers := []string{"google-chrome", "chromium", "chromium-browser"}
	found := slices.IndexFunc(browsers, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if found < 0 {
		t.Skipf("none of %v is on PATH", browsers)
	}
	b := &browser{t: t}
	// Its helpers may outlive the browser for a moment, and t.TempDir would fail the test for that.
	profile, err := os.MkdirTemp("", "tfjoblab-browser")
	b.must(err)
	args := []string{
		"--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	commands, in, err := os.Pipe()
	b.must(err)
	out, answers, err := os.Pipe()
	b.must(err)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := exec.CommandContext(ctx, browsers[found], args...)
	cmd.ExtraFiles = []*os.File{commands, answers}
	b.must(cmd.Start())
	_, _ = commands.Close(), answers.Close()
	t.Cleanup(func() {
		_, _, _, _ = in.Close(), cmd.Wait(), out.Close(), os.RemoveAll(profile) // It ends with its pipe.
		cancel()
	})
	b.in, b.out = in, bufio.NewReader(out)
	tab := b.call("Target.createTarget", `{"url": "about:blank"}`)
	b.session = b.call("Target.attachToTarget", `{"targetId": %q, "flatten": true}`, tab.TargetID).SessionID
	b.call("Emulation.setFocusEmulationEnabled", `{"enabled": true}`)
	b.resize(width)
	return b
}

func (b *browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

type answer struct {
	TargetID, SessionID string
	Result              struct{ Value string }
	CurrentIndex        int
	Entries             []struct{ ID int }
	ExceptionDetails    json.RawMessage
	refusal             json.RawMessage
}

func (b *browser) try(method, parameters string, args ...any) answer {
	b.t.Helper()
	b.id++
	_, err := fmt.Fprintf(b.in, `{"id": %d, "sessionId": %q, "method": %q, "params": %s}`+"\x00", b.id, b.session, method, fmt.Sprintf(parameters, args...))
	for b.must(err); ; {
		var message struct {
			ID     int
			Result answer
			Error  json.RawMessage
		}
		data, err := b.out.ReadBytes(0)
		b.must(err)
		if _ = json.Unmarshal(data[:len(data)-1], &message); message.ID == b.id { // Events have other shapes.
			message.Result.refusal = message.Error
			return message.Result
		}
	}
}

func (b *browser) call(method, parameters string, args ...any) answer {
	b.t.Helper()
	a := b.try(method, parameters, args...)
	if a.refusal != nil || a.ExceptionDetails != nil {
		b.t.Fatalf("%s %s: %s%s", method, fmt.Sprintf(parameters, args...), a.refusal, a.ExceptionDetails)
	}
	return a
}

func (b *browser) resize(width int) {
	b.call("Emulation.setDeviceMetricsOverride", `{"width": %d, "height": 720, "deviceScaleFactor": 1, "mobile": false}`, width)
}

// evaluation has $ for an element, $$ for those that are on show, and inView.
const evaluation = `{"expression": %q, "returnByValue": true}`

func script(expression string) string {
	return `{
		const $ = (selector) => document.querySelector(selector);
		const $$ = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
		const inView = (e) => { const r = e.getBoundingClientRect(); return e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)) };
		String(` + expression + `) }`
}

func (b *browser) eval(expression string) string {
	b.t.Helper()
	return b.call("Runtime.evaluate", evaluation, script(expression)).Result.Value
}

// expect waits, since a page loads and a timeline opens in their own time.
func (b *browser) expect(expression, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		got := b.try("Runtime.evaluate", evaluation, script(expression))
		if got.Result.Value == want && got.refusal == nil && got.ExceptionDetails == nil {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%s is %q, want %q %s", expression, got.Result.Value, want, got.ExceptionDetails)
		}
	}
}

func (b *browser) open(page string) {
	b.t.Helper()
	b.call("Page.navigate", `{"url": %q}`, "file://"+page)
	b.expect(`location.href + " " + document.readyState`, "file://"+page+" complete")
}

// back is the browser's button. A script could not press it: the page may be gone before it answers.
func (b *browser) back() {
	b.t.Helper()
	visited := b.call("Page.getNavigationHistory", `{}`)
	b.call("Page.navigateToHistoryEntry", `{"entryId": %d}`, visited.Entries[visited.CurrentIndex-1].ID)
}

// click goes to whatever is on top in the middle of an element.
func (b *browser) click(selector string) {
	b.t.Helper()
	element := fmt.Sprintf("$(%q)", selector)
	b.expect(element+" !== null", "true")
	b.eval(element + `.scrollIntoView({block: "nearest", inline: "center"})`)
	at := b.eval("(({x, y, width, height}) => `\"x\": ${x + width / 2}, \"y\": ${y + height / 2}`)(" + element + ".getBoundingClientRect())")
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", `{"type": %q, %s, "button": "left", "clickCount": 1}`, event, at)
	}
}

func (b *browser) press(key string) {
	code := map[string]int{"Tab": 9, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}[key]
	for _, event := range []string{"rawKeyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", `{"type": %q, "key": %q, "windowsVirtualKeyCode": %d}`, event, key, code)
	}
}

func (b *browser) filter(words string) {
	b.eval(`$("nav [type=search]").focus() + $("nav [type=search]").select()`)
	b.call("Input.insertText", `{"text": %q}`, words)
}
