package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTwoFilesHoldTheNewestWholeRecords(t *testing.T) {
	dir := t.TempDir()
	log := New(filepath.Join(dir, "log"), 25)
	for i := range 100 {
		if _, err := fmt.Fprintf(log, "record %02d\n", i); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	var texts []string
	for _, file := range files {
		text, _ := os.ReadFile(file)
		texts = append(texts, string(text))
	}
	if got := strings.Join(texts, "|"); got != "record 98\nrecord 99\n|record 96\nrecord 97\n" {
		t.Errorf("%q hold %q", files, got)
	}
}
