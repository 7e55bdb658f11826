package logfile

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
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

func TestAFloodIsDroppedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		handler, stop := Guard(slog.NewTextHandler(&out, nil))
		log := slog.New(handler)
		for range maxRecords + 7 {
			log.Info("connected")
			synctest.Wait()
		}
		log.Error("disk")
		log.Info("connected")
		time.Sleep(period)
		log.Info("later")
		stop()
		text := out.String()
		if strings.Count(text, "connected") != maxRecords || !strings.Contains(text, "disk dropped_before=7") || !strings.Contains(text, "later dropped_before=1") {
			t.Error(text)
		}
	})
}

func TestAFrozenTerminalHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, terminal := io.Pipe()
		defer func() { _ = unread.Close() }() // it never fails
		handler, stop := Guard(slog.NewTextHandler(terminal, nil))
		began := time.Now()
		for range 3 * maxRecords {
			slog.New(handler).Error("disk")
		}
		if stop(); time.Since(began) != flushWait {
			t.Errorf("it took %v", time.Since(began))
		}
	})
}
