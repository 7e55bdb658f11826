package store

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func refused(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "roost.db") }

func tryOpen(path, passphrase string) (*DB, error) {
	o := Options{Rand: rand.Reader}
	if passphrase != "" {
		o.Passphrase = func() ([]byte, error) { return []byte(passphrase), nil }
	}
	return Open(path, o)
}

func open(t testing.TB, path, passphrase string) *DB {
	t.Helper()
	db, err := tryOpen(path, passphrase)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func groupsOf(db *DB) Groups {
	return Groups{DB: db, Wall: func() time.Time { return time.Unix(1_780_000_000, 0) }, Mentions: func(int64, string) bool { return false }}
}

// files is the contents of a database's directory, by name.
func files(t testing.TB, path string) map[string][]byte {
	entries, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	contents := map[string][]byte{}
	for _, entry := range entries {
		contents[entry.Name()], err = os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		check(t, err)
	}
	return contents
}

// traces counts some bytes in the database, its log and whatever lies beside them.
func traces(t testing.TB, path, secret string) (n int) {
	for _, data := range files(t, path) {
		n += bytes.Count(data, []byte(secret))
	}
	return n
}

// afterPowerCut copies the files as they are now, and returns the copy's path.
func afterPowerCut(t testing.TB, path string) string {
	copied := newPath(t)
	check(t, os.CopyFS(filepath.Dir(copied), os.DirFS(filepath.Dir(path))))
	return copied
}
