package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// Restore checks a backup and puts a copy of it at path, which no node may have open.
// It returns the name under which it kept the database that was there, if there was one.
// own is given the new file before it is put in place.
func Restore(backup, path string, o Options, own func(path string) error) (kept string, err error) {
	source, err := os.Stat(backup)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w; check the path", backup, errors.Unwrap(err))
	}
	if !source.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file; name one that roost backup made, or a copy of roost.db", backup)
	}
	if present, err := os.Stat(path); err == nil && os.SameFile(source, present) {
		return "", fmt.Errorf("%s is the node's own database; name a backup", backup)
	}
	err = placeFile(path, func(temporary string) error {
		defer removeLog(temporary)
		if err := copyDatabase(backup, temporary); err != nil {
			return err
		}
		if err := prepareCopy(temporary, backup, path, o); err != nil {
			return err
		}
		if err := own(temporary); err != nil {
			return err
		}
		kept, err = keep(path)
		return err
	})
	return kept, err
}

// copyDatabase also takes the log, which a copy of a whole directory may have.
func copyDatabase(from, to string) error {
	if err := copyFile(from, to); err != nil {
		return err
	}
	if _, err := os.Stat(from + "-wal"); err != nil || isBackup(to) {
		return nil
	}
	return copyFile(from+"-wal", to+"-wal")
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w; check its owner, or use sudo", from, errors.Unwrap(err))
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err = errors.Join(err, target.Close()); err != nil {
		return fmt.Errorf("cannot copy %s, so nothing was changed: %w", from, err)
	}
	return nil
}

// prepareCopy proves that a node can start from the copy, and leaves it in the form of a backup.
func prepareCopy(path, backup, replaced string, o Options) error {
	db, err := connect(path, "mode=rw")
	if err != nil {
		return err
	}
	db.path = backup // errors should name the user's file
	version := db.identify()
	db.Check()
	if db.err == nil {
		db.fail(db.unlock(o.Passphrase))
	}
	db.Identity()
	db.one("PRAGMA journal_mode = DELETE", nil, new(string))
	if db.err == nil {
		db.migrate(version)
		db.inheritLedger(replaced)
	}
	err = errors.Join(db.finish(), db.Close())
	if harm, ok := errors.AsType[damage](err); ok {
		return fmt.Errorf("%s is not a usable backup (%s), so nothing was changed; try another", backup, harm.how)
	}
	return err
}

// inheritLedger takes over what must not go back in time, as far as the replaced
// database can still be read: the airtime spent, the date of the last announce, and the last cursor.
func (db *DB) inheritLedger(replaced string) {
	old, err := connect(replaced, "mode=rw")
	if err != nil {
		return
	}
	defer func() { _ = old.Close() }() // it only read
	steady, uptime := old.Clock()
	announced := old.number("announced")
	db.raiseCursor(old.LastCursor())
	var radio string
	spends := map[string][]Spend{}
	old.each("SELECT DISTINCT radio FROM spend", nil, []any{&radio}, func() { spends[radio] = nil })
	for radio := range spends {
		spends[radio] = old.Spends(radio, time.Unix(0, 0))
	}
	if old.err != nil || steady.UnixNano() == 0 {
		return
	}
	// A node that was set up afresh has a younger clock than the backup's, and a clock never goes back.
	ours, _ := db.Clock()
	shift := max(ours.Sub(steady), 0)
	db.SetClock(steady.Add(shift), uptime)
	db.setNumber("announced", max(announced, db.number("announced")))
	for radio, list := range spends {
		db.exec("DELETE FROM spend WHERE radio = ?", radio)
		for _, spend := range list {
			spend.At = spend.At.Add(shift)
			db.SaveSpend(radio, spend)
		}
	}
}

// keep gives a database a second name, and moves its log there. The first name
// stays until it is replaced, so a power cut never leaves the node without keys.
func keep(path string) (kept string, err error) {
	kept = unusedName(path + ".replaced")
	linked := os.Link(path, kept)
	if linked != nil && !errors.Is(linked, fs.ErrNotExist) {
		return "", fmt.Errorf("cannot keep the present database, so nothing was changed: %w", linked)
	}
	if err := os.Rename(path+"-wal", kept+"-wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	removeLog(path)
	if linked != nil {
		return "", nil
	}
	return kept, nil
}

func removeLog(path string) {
	for _, suffix := range []string{"-wal", "-shm"} {
		_ = os.Remove(path + suffix) // there is often none
	}
}

// unusedName returns stem-N for the first N that names neither a database nor a log.
func unusedName(stem string) string {
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s-%d", stem, n)
		_, database := os.Lstat(name)
		_, log := os.Lstat(name + "-wal")
		if database != nil && log != nil {
			return name
		}
	}
}
