package ui_test

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
)

var query = regexp.MustCompile(`\x1b\]1[01];\?|\x1b\[6n|\x1b\[>?0?c`)

func withGroup(t *testing.T, dir string, env ...string) *user {
	cmd := roost(t, dir, "--name", "ada", "--replica")
	cmd.Env = env
	u := sit(t, cmd)
	u.sees("No conversations yet")
	u.does("/group create ridge"+enter, "Write to ridge")
	return u
}

// A program that asks the terminal nothing has no answer to wait for.
func TestABareTerminalIsAskedNothing(t *testing.T) {
	t.Parallel()
	version := sit(t, roost(t, newDir(t), "version"))
	version.endsCleanly()
	screen := withGroup(t, newDir(t))
	screen.does("a\x1b]11;rgb:0000/0000/0000\x1b\\\x1b[12;1Rb", `> ab `)
	screen.quits()
	for _, u := range []*user{version, screen} {
		if asked := query.FindString(u.Output()); asked != "" {
			t.Errorf("%q asked %q", u.cmd.Args, asked)
		}
	}
	if !strings.Contains(screen.Output(), ";36m") {
		t.Error("no colour: TERM was not restored")
	}
}

func TestSignalsKeepTheDraftAndRestoreTheTerminal(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		dir := newDir(t)
		u := withGroup(t, dir)
		u.does("half a thought", "> half a thought")
		if err := u.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		u.endsCleanly()
		if !strings.HasSuffix(u.Output(), "\x1b[?1049l\x1b[?25h") {
			t.Errorf("%v left the terminal as it was", signal)
		}
		sit(t, roost(t, dir, "--replica")).sees("> half a thought")
	}
}

func TestATerminalThatGoesAwayEndsTheScreen(t *testing.T) {
	t.Parallel()
	u := withGroup(t, newDir(t))
	u.Hangup()
	u.endsCleanly()
}

func TestResizing(t *testing.T) {
	t.Parallel()
	u := withGroup(t, newDir(t))
	for _, c := range []struct {
		width, height int
		pattern       string
	}{{40, 12, `(?m)^┌ ridge`}, {10, 3, `larger`}, {120, 40, `┌ Members`}} {
		if err := u.Resize(c.width, c.height); err != nil {
			t.Fatal(err)
		}
		u.sees(c.pattern)
	}
}

func TestASerialConsoleGetsPlainASCII(t *testing.T) {
	t.Parallel()
	u := withGroup(t, newDir(t), "TERM=vt220")
	u.does("café"+enter, `ada +cafe +\+`)
	u.quits()
	if odd := regexp.MustCompile(`[^\x00-\x7f]|[\[;][349]\dm`).FindString(u.Output()); odd != "" {
		t.Errorf("it was sent %q", odd)
	}
}

func TestWithoutATerminalTheScreenSaysSo(t *testing.T) {
	t.Parallel()
	if out, err := roost(t, newDir(t)).CombinedOutput(); err == nil || !strings.Contains(string(out), "needs a terminal") {
		t.Errorf("%v: %s", err, out)
	}
}
