package store

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestPagesFollowPlacesInEitherDirection(t *testing.T) {
	db, dice := open(t, "", ""), rand.New(rand.NewPCG(1, 0))
	ridge, other := db.AddConversation("ridge", "group"), db.AddConversation("other", "group")
	var want []Message
	var highest []byte
	for i := range 300 {
		m := Message{Conversation: ridge, Text: fmt.Sprint(i)}
		if i > 20 && dice.IntN(3) > 0 {
			m.Place = []byte{byte(dice.IntN(i / 4))}
		}
		db.AddMessage(m)
		db.AddMessage(Message{Conversation: other, Place: []byte{byte(i)}})
		if m.Place == nil || bytes.Compare(m.Place, highest) > 0 {
			highest = slices.MaxFunc([][]byte{highest, m.Place}, bytes.Compare)
			m.Place = highest
		}
		want = append(want, m)
	}
	slices.SortStableFunc(want, func(a, b Message) int { return bytes.Compare(a.Place, b.Place) })
	var down, up []Message
	for page := db.MessagesAfter(ridge, 0, 7); len(page) > 0; page = db.MessagesAfter(ridge, page[len(page)-1].ID, 7) {
		down = append(down, page...)
	}
	for page := db.MessagesBefore(ridge, 0, 7); len(page) > 0; page = db.MessagesBefore(ridge, page[0].ID, 7) {
		up = append(page, up...)
	}
	equal(t, "downwards", texts(down), texts(want))
	equal(t, "upwards", texts(up), texts(want))
	equal(t, "from a line", texts(db.MessagesFrom(ridge, down[100].ID, 3)), texts(want[100:103]))
	check(t, db.Commit())
}

func TestALateLineTakesItsPlaceAndIsNew(t *testing.T) {
	db := open(t, "", "")
	c := Conversation{ID: db.AddConversation("ridge", "group")}
	add := func(place byte, state, text string) int64 {
		return db.AddMessage(Message{Conversation: c.ID, Place: []byte{place}, State: state, Text: text})
	}
	gap := add(1, "gap", "")
	c.LastRead = add(3, received, "third")
	late := add(2, received, "second")
	db.SetMessage(Message{ID: gap, State: received, Text: "first"})
	add(4, received, "fourth")

	equal(t, "as shown", texts(db.MessagesBefore(c.ID, 0, 9)), []string{"first", "second", "third", "fourth"})
	for _, in := range []int64{0, c.ID} {
		equal(t, "as they came", texts(db.Arrivals(in, c.LastRead, 9)), []string{"second", "first", "fourth"})
	}
	equal(t, "the last two", texts(db.Arrivals(0, db.CursorBeforeLast(2), 9)), []string{"first", "fourth"})
	unread, _ := db.Unread(c)
	equal(t, "unread", unread, 3)
	equal(t, "the first unread", db.FirstUnread(c), gap)
	db.MarkSeen(c.ID, gap)
	equal(t, "the next unread", db.FirstUnread(c), late)
	check(t, db.Commit())
}

func TestAMessageKeepsWhatItIsGiven(t *testing.T) {
	db := open(t, "", "")
	m := Message{
		Conversation: db.AddConversation("ridge", "group"), Author: []byte("ada"),
		State: "notice", Time: time.UnixMilli(9),
		Place: []byte{1}, Identity: []byte("me"), ReplyTo: []byte("parent"), Sent: time.UnixMilli(7),
		Route:  &Route{Hops: 2, HasRadio: true, RSSI: -101, SNR: -7.25},
		Notice: &Notice{Kind: "removed", Subject: []byte("bo"), Values: map[string]string{"name": "bo"}},
	}
	m.ID = db.AddMessage(m)
	m.Cursor = m.ID
	db.SetMessage(Message{ID: m.ID, State: m.State, Notice: m.Notice})
	got, _ := db.MessageByIdentity(m.Conversation, m.Identity)
	equal(t, "the message", got, m)
}

func TestChangesOfStateAreListedOnce(t *testing.T) {
	db := open(t, "", "")
	ridge := db.AddConversation("ridge", "group")
	for _, text := range []string{"one", "two"} {
		db.SetMessageState(db.AddMessage(Message{Conversation: ridge, State: "queued", Text: text}), "stored", "")
	}
	first, revision := db.Revised(0, 1)
	db.SetMessageState(first[0].ID, "stored", "only a note")
	rest, revision := db.Revised(revision, 5)
	equal(t, "changes", texts(append(first, rest...)), []string{"one", "two"})
	equal(t, "the revision", revision, db.Revision())
}

func TestReactionsMayComeEarlyOrOutOfOrder(t *testing.T) {
	db := open(t, "", "")
	ridge, identity := db.AddConversation("ridge", "group"), []byte("line")
	react := func(author, text string, rank int64) {
		db.SetReaction(ridge, identity, Reaction{Author: []byte(author), Text: text, Rank: rank})
	}
	react("bo", "new", 2)
	react("bo", "old", 1)
	id := db.AddMessage(Message{Conversation: ridge, Identity: identity})
	react("cy", "", 2)
	react("cy", "taken back", 1)
	for i := range maxEarlyReactions + 10 {
		db.SetReaction(ridge, fmt.Append(nil, i), Reaction{Author: []byte("mallory"), Text: "x"})
	}
	equal(t, "reactions", db.Reactions(db.MessagesBefore(ridge, 0, 1))[id],
		[]Reaction{{Author: []byte("bo"), Text: "new", Rank: 2}})
	var rows int
	db.one("SELECT count(*) FROM reaction", nil, &rows)
	equal(t, "rows", rows, maxEarlyReactions+2)
}

func TestExpiryIsNotFooledByAWrongClock(t *testing.T) {
	db := open(t, "", "")
	ridge := db.AddConversation("ridge", "group")
	for i, at := range []int64{0, 9000, 110, 120, 0, 300, 130} {
		state := cmp.Or(map[int]string{3: "queued"}[i], received)
		db.AddMessage(Message{Conversation: ridge, State: state, Time: time.Unix(at, 0)})
	}
	none := func(int64) bool { return false }
	equal(t, "expired", db.Expired(ridge, time.Unix(100, 0), time.Unix(200, 0), time.Unix(400, 0), none), []int64{1, 2, 3})
}

func TestAFileIsReadWholeOrInParts(t *testing.T) {
	db := open(t, "", "")
	id := db.AddMessage(Message{Conversation: db.AddConversation("ridge", "group")})
	for _, size := range []int{2*chunkSize + 5, 0, chunkSize} {
		data := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		db.SetAttachment(id, data)
		whole, found := db.Attachment(id)
		equal(t, "the whole", found && bytes.Equal(whole, data), true)
		part, _ := db.AttachmentPart(id, chunkSize-3, 10)
		equal(t, "a part", bytes.Equal(part, data[min(size, chunkSize-3):min(size, chunkSize+7)]), true)
	}
	check(t, db.Commit())
}
