package demo

import "time"

type service struct {
	name     string
	language *language
	replicas int
	version  string
	// nextVersion, if any, takes over some replicas rolloutLead before the incident.
	nextVersion string
	rolloutLead time.Duration
	// dimensions go on each of the service's server spans.
	dimensions []dimension
	store      *store
}

type store struct {
	system, address, namespace string
	port                       int
	latency                    time.Duration
}

func postgres(database string) *store {
	return &store{system: "postgresql", address: database + "-db.shop.internal", namespace: database, port: 5432, latency: 3 * time.Millisecond}
}

var (
	frontend       = &service{name: "frontend", language: nodejs, replicas: 4, version: "5.12.0"}
	checkout       = &service{name: "checkout", language: golang, replicas: 3, version: "1.31.2"}
	recommendation = &service{name: "recommendation", language: python, replicas: 2, version: "0.19.4"}
	email          = &service{name: "email", language: ruby, replicas: 2, version: "1.6.0"}
	accounting     = &service{name: "accounting", language: dotnet, replicas: 2, version: "4.0.7", store: postgres("ledger")}

	cart = &service{
		name: "cart", language: dotnet, replicas: 8,
		version: "3.8.1", nextVersion: "3.8.2", rolloutLead: 3 * time.Minute,
		store: &store{system: "redis", address: "cart-cache.shop.internal", namespace: "0", port: 6379, latency: 400 * time.Microsecond},
		dimensions: []dimension{
			{"shop.cart.encoding", []choice{{"protobuf", 0.7}, {"json", 0.3}}},
			{"shop.cart.shard", []choice{{"shard-0", 0.25}, {"shard-1", 0.25}, {"shard-2", 0.25}, {"shard-3", 0.25}}},
		},
	}
	catalog = &service{
		name: "catalog", language: golang, replicas: 8,
		version: "1.14.0", nextVersion: "1.15.0", rolloutLead: 26 * time.Hour,
		store: postgres("catalog"),
		dimensions: []dimension{
			{"shop.catalog.price_list", []choice{{"standard", 0.6}, {"seasonal", 0.3}, {"outlet", 0.1}}},
			{"shop.catalog.replica", []choice{{"replica-a", 0.34}, {"replica-b", 0.33}, {"replica-c", 0.33}}},
		},
	}
	inventory = &service{
		name: "inventory", language: java, replicas: 8,
		version: "7.2.3", nextVersion: "7.3.0", rolloutLead: 31 * time.Minute,
		store: postgres("inventory"),
		dimensions: []dimension{
			{"shop.inventory.warehouse", []choice{{"rotterdam", 0.4}, {"leipzig", 0.35}, {"lyon", 0.25}}},
			{"shop.inventory.strategy", []choice{{"nearest", 0.75}, {"oldest-stock", 0.25}}},
		},
	}
	payment = &service{
		name: "payment", language: java, replicas: 8,
		version: "2.3.1", nextVersion: "2.4.0", rolloutLead: 5 * time.Hour,
		store: postgres("payments"),
		dimensions: []dimension{
			{"shop.payment.method", []choice{{"card", 0.55}, {"wallet", 0.3}, {"invoice", 0.15}}},
			{"shop.payment.acquirer", []choice{{"north", 0.4}, {"east", 0.35}, {"west", 0.25}}},
			{"shop.payment.authentication", []choice{{"frictionless", 0.8}, {"challenge", 0.2}}},
		},
	}
	shipping = &service{
		name: "shipping", language: python, replicas: 8,
		version: "0.42.1", nextVersion: "0.43.0", rolloutLead: 9 * time.Hour,
		store: postgres("shipping"),
		dimensions: []dimension{
			{"shop.shipping.carrier", []choice{{"post", 0.5}, {"courier", 0.3}, {"locker", 0.2}}},
			{"shop.shipping.speed", []choice{{"standard", 0.7}, {"express", 0.3}}},
		},
	}

	services             = []*service{frontend, checkout, cart, catalog, recommendation, inventory, payment, shipping, email, accounting}
	checkoutDependencies = []*service{cart, catalog, inventory, payment, shipping}
)

// visitorDimensions travel with a request as baggage, onto every server span.
var visitorDimensions = []dimension{
	{"shop.customer.tier", []choice{{"guest", 0.5}, {"member", 0.38}, {"premium", 0.12}}},
	{"shop.client.platform", []choice{{"web", 0.5}, {"android", 0.27}, {"ios", 0.23}}},
	{"shop.experiment", []choice{{"control", 0.6}, {"one-page-checkout", 0.2}, {"free-returns", 0.2}}},
	{"geo.country.iso_code", []choice{{"DE", 0.3}, {"FR", 0.22}, {"NL", 0.14}, {"ES", 0.12}, {"PL", 0.12}, {"SE", 0.1}}},
}
