package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"roost/app/api"
)

func TestAProgramIsBoundedAndItsFailureExplained(t *testing.T) {
	for _, c := range []struct {
		script, words string
		started       bool
		limit         time.Duration
	}{
		{"#!/bin/sh\nsleep 600 & wait\n", "stopped after", true, 50 * time.Millisecond},
		{"#!/bin/sh\nseq 100000 >&2; cat >&2; echo last words >&2; exit 3\n", "exit status 3: last words", true,
			time.Minute},
		{"#!/bin/sh\ncommand -v app.test >&2; exit 1\n", "/app.test", true, time.Minute}, // as it would find roost
		{"#!/bin/sh\r\ntrue\r\n", "line ends", false, time.Minute},
		{"echo no shell reads this\n", "#! line", false, time.Minute},
	} {
		dir := t.TempDir()
		program := filepath.Join(dir, "program")
		if err := os.WriteFile(program, []byte(c.script), 0o700); err != nil {
			t.Fatal(err)
		}
		started, err := runProgram(t.Context(), c.limit, program, dir, api.Message{Text: "hello"})
		if started != c.started || err == nil || !strings.Contains(err.Error(), c.words) ||
			len(err.Error()) > 2*complaintBytes {
			t.Errorf("%q: started %v, %v", c.script, started, err)
		}
	}
}
