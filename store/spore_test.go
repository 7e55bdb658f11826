package store

import "testing"

func TestTrimmingTakesOnlyStrangersOldestMessages(t *testing.T) {
	s := Spore{open(t, "", "")}
	topic, answered, unanswered := s.AddConversation("#news", "topic"), s.AddConversation("@1", "direct"), s.AddConversation("@2", "direct")
	add := func(conversation int64, stranger bool) int64 {
		return s.AddMessage(Message{Conversation: conversation, State: "received", Text: "text", Ref: SporeRef{Stranger: stranger}.Bytes()})
	}
	withFile := add(topic, true)
	s.SetAttachment(withFile, []byte("fetched"))
	spared := []int64{withFile, add(topic, false), add(answered, true), s.AddMessage(Message{Conversation: answered, Mine: true, State: "sent"})}
	old, newest := []int64{add(topic, true), add(unanswered, true)}, add(topic, true)
	s.TrimStrangers(2 * RowBytes)
	check(t, s.Commit())
	for _, id := range append(spared, newest) {
		_, found := s.Message(id)
		equal(t, "a message that must stay", found, true)
	}
	for _, id := range old {
		_, found := s.Message(id)
		equal(t, "a stranger's old message", found, false)
	}
}
