package demo

import (
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

const partitionCount = 6

type subscriber struct {
	service *service
	handle  handler
}

// publish sends a Kafka message. Each subscriber handles it later, in a trace of its own
// that links back to the producer's span.
func (s *span) publish(topic, messageID string, subscribers ...subscriber) {
	destination := fields{"messaging.system", "kafka", "messaging.destination.name", topic}
	message := fields{
		"messaging.message.id", messageID,
		"messaging.destination.partition.id", strconv.Itoa(s.g.random.IntN(partitionCount)),
		"server.address", "kafka.shop.internal",
	}

	producer := s.child(ptrace.SpanKindProducer, "kafka", "send "+topic)
	producer.set(destination...)
	producer.set(message...)
	producer.set("messaging.operation.name", "send", "messaging.operation.type", "send")
	producer.work(2 * time.Millisecond)
	producer.end()
	producer.measure(sentMessages, 1, destination...)

	for _, subscriber := range subscribers {
		delivery := producer.clock.Add(s.g.random.latency(150 * time.Millisecond))
		on := s.g.fleet.balance(s.g.random, subscriber.service, delivery)
		consumer := s.g.startTrace(on, delivery, ptrace.SpanKindConsumer, "kafka", "process "+topic)
		consumer.function = "Consumer.process"
		consumer.set(destination...)
		consumer.set(message...)
		consumer.set(
			"messaging.operation.name", "process",
			"messaging.operation.type", "process",
			"messaging.consumer.group.name", subscriber.service.name,
		)
		link := consumer.data.Links().AppendEmpty()
		link.SetTraceID(producer.data.TraceID())
		link.SetSpanID(producer.data.SpanID())
		link.Attributes().PutStr("messaging.message.id", messageID)
		if f := subscriber.handle(consumer); f != nil {
			consumer.recordException(f)
		}
		consumer.end()
		consumer.measure(processDuration, consumer.elapsed().Seconds(), destination...)
	}
}
