package store

import (
	"time"

	"roost/proto/group"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
	"roost/proto/pigeonhole/direct"
)

// boxesPerStep is how many kept boxes one turn deletes.
const boxesPerStep = 500

const keptColumns = "id, conversation, own, position, part, kept_at, gone, confirmed, due, record"

const atPlace = "conversation = ? AND stream = ? AND counter = ?"

// streamOf is enough of a stream's key to tell it from the others of a group.
func streamOf(key pigeonhole.Key) []byte { return key[:8] }

// PutBox adds a box, or replaces the one at its place, and returns its ID.
func (s Groups) PutBox(conversation int64, box group.Kept) (id int64) {
	tag, position := box.Tag, any(nil)
	if tag == nil {
		tag = new(direct.TagOf(box.At))
	}
	if box.Position >= 0 {
		position = box.Position
	}
	values := []any{
		conversation, streamOf(box.At.Key()), int64(box.At.Counter()), tag[:], box.Own, position, box.Part,
		box.KeptAt.UnixNano(), box.Left, box.Confirmed, box.Due, s.sealRecord(box), box.ID,
	}
	if old, ok := s.Box(conversation, box.At.Key(), box.At.Counter()); ok {
		values[len(values)-1] = old.ID
	} else if box.ID == 0 {
		values[len(values)-1] = nil
	}
	id, _ = s.exec(`INSERT OR REPLACE INTO kept_box
		(conversation, stream, counter, tag, own, position, part, kept_at, gone, confirmed, due, record, id)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, values...)
	return id
}

func (s Groups) keptBoxes(where string, args ...any) (conversation int64, boxes []group.Kept) {
	var row group.Kept
	var position *int64
	var keptAt int64
	var record []byte
	dest := []any{&row.ID, &conversation, &row.Own, &position, &row.Part, &keptAt, &row.Left, &row.Confirmed, &row.Due, &record}
	s.each("SELECT "+keptColumns+" FROM kept_box WHERE "+where, args, dest, func() {
		box := row
		box.Position, box.KeptAt = -1, time.Unix(0, keptAt)
		if position != nil {
			box.Position = *position
		}
		s.openRecord(record, &box)
		boxes = append(boxes, box)
	})
	return conversation, boxes
}

// Box returns the box at a place.
func (s Groups) Box(conversation int64, stream pigeonhole.Key, counter uint64) (group.Kept, bool) {
	_, boxes := s.keptBoxes(atPlace, conversation, streamOf(stream), int64(counter))
	if len(boxes) == 0 {
		return group.Kept{}, false
	}
	return boxes[0], true
}

// BoxByID returns a box that DueBoxes has named.
func (s Groups) BoxByID(id int64) (group.Kept, bool) {
	if _, boxes := s.keptBoxes("id = ?", id); len(boxes) > 0 {
		return boxes[0], true
	}
	return group.Kept{}, false
}

// BoxByTag returns a box of any group.
func (s Groups) BoxByTag(tag carrier.Tag) (int64, group.Kept, bool) {
	conversation, boxes := s.keptBoxes("tag = ? LIMIT 1", tag[:])
	if len(boxes) == 0 {
		return 0, group.Kept{}, false
	}
	return conversation, boxes[0], true
}

// OwnBoxes returns up to n of the boxes of our stream from a position on.
func (s Groups) OwnBoxes(conversation, from int64, n int) []group.Kept {
	_, boxes := s.keptBoxes("conversation = ? AND part = 0 AND position >= ? ORDER BY position LIMIT ?", conversation, from, n)
	return boxes
}

// SetMarks records how far a box has come.
func (s Groups) SetMarks(id int64, m group.Marks) {
	s.exec("UPDATE kept_box SET gone = ?, confirmed = ?, due = ? WHERE id = ?", m.Left, m.Confirmed, m.Due, id)
}

// Confirm marks a box as held by another node, and reports whether it was not before.
func (s Groups) Confirm(conversation int64, at pigeonhole.ReadCap) (first bool) {
	_, changed := s.exec("UPDATE kept_box SET confirmed = 1 WHERE NOT confirmed AND "+atPlace,
		conversation, streamOf(at.Key()), int64(at.Counter()))
	return changed > 0
}

// Settle marks a box as no longer due at the replica.
func (s Groups) Settle(conversation int64, at pigeonhole.ReadCap) {
	s.exec("UPDATE kept_box SET due = 0 WHERE "+atPlace, conversation, streamOf(at.Key()), int64(at.Counter()))
}

// DueBoxes returns the IDs of the first n boxes that the replica should get: pieces, or all others.
func (s Groups) DueBoxes(conversation int64, pieces bool, n int) (ids []int64) {
	var id int64
	s.each("SELECT id FROM kept_box WHERE conversation = ? AND due AND (part = 1) = ? ORDER BY id LIMIT ?",
		[]any{conversation, pieces, n}, []any{&id}, func() { ids = append(ids, id) })
	return ids
}

// MakeDue marks our boxes from a position on as due again, if they are newer than a time.
func (s Groups) MakeDue(conversation, from int64, since time.Time) {
	var after int64
	if !since.IsZero() {
		after = since.UnixNano()
	}
	s.exec(`UPDATE kept_box SET due = 1 WHERE conversation = ? AND part IN (0, 1, 2) AND position >= ?
		AND NOT due AND (kept_at >= ? OR kept_at = 0)`, conversation, from, after)
}

// MakeAllDue marks the boxes of every member's stream as due again, and the pieces of others.
func (s Groups) MakeAllDue(conversation int64) {
	s.exec(`UPDATE kept_box SET due = 1 WHERE conversation = ? AND NOT due AND kept_at > 0
		AND (part = 0 OR part = 1 AND NOT own)`, conversation)
}

// FirstBoxes returns the first box of a member's stream kept since a time, and our first aside from a position on.
func (s Groups) FirstBoxes(conversation int64, since time.Time, from int64) []group.Kept {
	_, recent := s.keptBoxes("conversation = ? AND kept_at >= ? AND +part = 0 ORDER BY kept_at LIMIT 1", conversation, since.UnixNano())
	_, aside := s.keptBoxes("conversation = ? AND part = 2 AND position >= ? ORDER BY position LIMIT 1", conversation, from)
	return append(recent, aside...)
}

// Discard has DropBoxes take a box, and a stream of pieces, as older than any time.
func (s Groups) Discard(conversation, id int64, pieces *pigeonhole.Key) {
	s.exec("UPDATE kept_box SET kept_at = 0 WHERE id = ?", id)
	if pieces != nil {
		s.exec("UPDATE kept_box SET kept_at = 0 WHERE conversation = ? AND stream = ?", conversation, streamOf(*pieces))
	}
}

// DropBoxes deletes some of the boxes that were kept before a time, or are beyond the newest most.
func (s Groups) DropBoxes(conversation int64, before time.Time, most int, spareFrom int64) (more bool) {
	cutoff, oldest := before.UnixNano(), int64(0)
	// IDs rise, so there can be too many only if the first and the last are that far apart.
	if s.one("SELECT 1 WHERE (SELECT max(id) FROM kept_box) - (SELECT min(id) FROM kept_box) >= ?", []any{most}, new(int)) {
		s.one("SELECT kept_at FROM kept_box WHERE conversation = ? ORDER BY kept_at DESC LIMIT 1 OFFSET ?",
			[]any{conversation, most}, &oldest)
	}
	const due = "SELECT id FROM kept_box WHERE conversation = ? AND kept_at < ? AND coalesce(position, -1) < ? LIMIT ?"
	args := []any{conversation, max(cutoff, oldest), spareFrom, boxesPerStep}
	if !s.one("SELECT 1 WHERE EXISTS ("+due+")", args, new(int)) {
		return false
	}
	_, deleted := s.exec("DELETE FROM kept_box WHERE id IN ("+due+")", args...)
	s.erase()
	return deleted == boxesPerStep
}
