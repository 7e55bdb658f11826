package app

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"roost/app/api"
)

const (
	// programLimit is how long the on_message program may take over one message.
	programLimit = 30 * time.Second
	// programRetry is between tries of a program that cannot be started. Its messages wait.
	programRetry = 15 * time.Second
	// programGap keeps a busy node from being asked after every commit.
	programGap = 100 * time.Millisecond
	// stopGrace is how long after its program a node may be told to stop, when both are stopped together.
	stopGrace = 5 * time.Second
	// complaintBytes is how much of a failed program's standard error is logged.
	complaintBytes = 300
)

// feedProgram runs the on_message program for each message received, one at a time, until ctx ends.
// The queue is the history itself, so a message that was cut short by a stop is given again at the next start.
func (n *Node) feedProgram(ctx context.Context, dir string, log *slog.Logger) {
	conn := n.Connect()
	defer conn.Close()
	wait := func(ready <-chan time.Time, changed <-chan struct{}) {
		select {
		case <-ctx.Done():
		case <-ready:
		case <-changed:
		}
	}
	for missing := false; ctx.Err() == nil; {
		var program string
		var m *api.Message
		n.run(func(now time.Time) { program, m = n.core.Program().Next(now) })
		if m == nil {
			wait(time.After(programGap), nil)
			wait(nil, conn.Changed())
			continue
		}
		started, err := runProgram(ctx, programLimit, program, dir, *m)
		if wasTerminated(err) {
			wait(time.After(stopGrace), nil)
		}
		switch {
		case ctx.Err() != nil && err != nil:
			return
		case !started && !missing:
			log.Error("on_message cannot be run; messages wait for it", "error", err)
		case started && err != nil:
			log.Error("on_message failed", "message", m.ID, "error", err)
		}
		missing = !started
		n.run(func(time.Time) { n.core.Program().Ran(*m, started, err) })
		if missing {
			wait(time.After(programRetry), nil)
		}
	}
}

// runProgram gives a program one message as JSON. No shell sees any of it.
func runProgram(
	ctx context.Context, limit time.Duration, program, dir string, m api.Message,
) (started bool, err error) {
	line, err := json.Marshal(m)
	if err != nil {
		return false, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var complaint lastBytes
	cmd := exec.CommandContext(ctx, program)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "ROOST_DIR="+dir, "PATH="+pathWithRoost())
	cmd.Stdin, cmd.Stderr = bytes.NewReader(append(line, '\n')), &complaint
	// In a session of its own it cannot reach the screen's terminal, and its children end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return false, fmt.Errorf("%w; check that it is executable and, if a script, its #! line and line ends", err)
	}
	switch err := cmd.Wait(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // it has left something running in the background
		return true, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return true, fmt.Errorf("it was stopped after %v", limit)
	default:
		return true, fmt.Errorf("%w: %s", err, complaint.lastLine())
	}
}

// wasTerminated reports whether a program ended by SIGTERM, which systemd sends to all of a service's processes
// at once. A shell tells of that by its exit status.
func wasTerminated(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return false
	}
	status, _ := exit.Sys().(syscall.WaitStatus)
	return status.Signal() == syscall.SIGTERM || status.ExitStatus() == 128+int(syscall.SIGTERM)
}

// pathWithRoost lets the program run roost, however the node was started.
func pathWithRoost() string {
	path := cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")
	if self, err := os.Executable(); err == nil {
		path += ":" + filepath.Dir(self)
	}
	return path
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	all := append(*b, p...)
	*b = all[max(0, len(all)-complaintBytes):]
	return len(p), nil
}

// lastLine is where most programs name the cause, after any trace.
func (b *lastBytes) lastLine() string {
	text := bytes.TrimSpace(*b)
	return api.CleanLine(string(text[bytes.LastIndexByte(text, '\n')+1:]))
}
