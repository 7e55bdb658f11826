package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"roost/app/api"
)

func TestAScriptsCursorOutlivesARestore(t *testing.T) {
	t.Parallel()
	ada, backup := newNode(t), filepath.Join(t.TempDir(), "backup.db")
	ada.run("invite")
	ada.run("backup", backup)
	byHand := func() {
		data, err := os.ReadFile(backup)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(ada.dir, "roost.db"), data, 0o600))
	}
	byCommand := func() { ada.run("restore", backup) }
	for i, restore := range []func(){byHand, byCommand, byCommand} {
		cursor := list[api.Message](ada, "send", "#public", "lost")[0].Cursor
		restore()
		ada.run("send", "#public", "after")
		if got := list[api.Message](ada, "log", "--all", "--after", fmt.Sprint(cursor)); len(got) != 1 {
			t.Errorf("after restore %d the feed goes on with %+v", i, got)
		}
	}
}
