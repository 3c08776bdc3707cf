# leaks.rb LEAK FILE [COUNT] plants one leak and dumps the heap. It prints what Ruby itself says of
# the sizes, as JSON.
require 'json'
require 'objspace'

ObjectSpace.trace_object_allocations_start if ENV['TRACE']
COUNT = Integer(ARGV[2] || 3000)

module Shop
  class Session
    def initialize(number)
      @token = "secret-#{number}"
      @payload = 'x' * 2000
    end
  end

  class Cart
    def initialize
      @id = 7
      @owner = +"a \"quoted\"\\\tname\n\u0001"
      @sessions = []
    end

    attr_reader :sessions
  end

  class Store
    def initialize
      @name = "caf\u00e9".dup
      @cart = Cart.new
    end

    attr_reader :cart
  end

  SESSIONS = {}
  HANDLERS = []
  JOBS = Queue.new
  @recent = []

  def self.remember(session)
    @recent << session
  end

  def self.log_in(number)
    SESSIONS["secret-key-#{number}"] = Session.new(number)
  end
end

STORE = Shop::Store.new
$audit = []

def sessions
  Array.new(COUNT) { |number| Shop::Session.new(number) }
end

def subscribe
  seen = sessions
  Shop::HANDLERS << -> { seen.size }
end

def park
  filled = Queue.new
  Thread.new do
    mine = sessions
    filled << true
    sleep
    mine
  end
  filled.pop
end

LEAKS = {
  'constant' => -> { COUNT.times { |number| Shop.log_in(number) } },
  'variable' => -> { COUNT.times { |number| Shop.remember(Shop::Session.new(number)) } },
  'nested' => -> { COUNT.times { |number| STORE.cart.sessions << Shop::Session.new(number) } },
  'global' => -> { COUNT.times { |number| $audit << Shop::Session.new(number) } },
  'queue' => -> { COUNT.times { |number| Shop::JOBS << Shop::Session.new(number) } },
  'closure' => -> { subscribe },
  'thread' => -> { park }
}.freeze

LEAKS.fetch(ARGV[0]).call
SPECIAL = Shop::Session.new(-1)
def SPECIAL.only_mine; end
EVALUATED = eval('+"secret-value"', binding, 'secret-file')
SYMBOL = "secret_symbol_#{COUNT}".to_sym

GC.start
GC.disable
File.open(ARGV[1], 'w') { |file| ObjectSpace.dump_all(output: file) }

def address(object)
  JSON.parse(ObjectSpace.dump(object))['address']
end

sized = [Shop::SESSIONS, $audit, STORE, STORE.cart.sessions, SPECIAL, EVALUATED]
puts JSON.generate(
  'version' => RUBY_VERSION,
  'sessions' => ObjectSpace.each_object(Shop::Session).count,
  'session_bytes' => ObjectSpace.each_object(Shop::Session).sum { |one| ObjectSpace.memsize_of(one) },
  'sizes' => sized.to_h { |object| [address(object), ObjectSpace.memsize_of(object)] },
  'table' => address(Shop::SESSIONS),
  'cart' => address(STORE.cart),
  'owner' => address(STORE.cart.instance_variable_get(:@owner))
)
