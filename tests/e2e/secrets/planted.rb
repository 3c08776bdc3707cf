# Plants a secret in each place that a Ruby heap has, and dumps it to the file ARGV[0]. A dump
# cannot show that a class, method or instance variable was named at run time, so none is here.
require 'objspace'

def secret(place) = ENV.fetch('STEM') + place
NUMBER = Integer(ENV.fetch('NUMBER'))

module Shop
  class Session
    def initialize = @payload = 'x' * 2000
  end
  SESSIONS = {}
end

ObjectSpace.trace_object_allocations_start
1500.times { |number| Shop::SESSIONS[secret('key') + number.to_s] = Shop::Session.new }
holder = Array.new(1500) { Shop::Session.new }
Shop.const_set("K#{secret('constant')}", holder)
eval("$#{secret('global')} = Array.new(1500) { 'y' * 2000 }", binding, secret('file'))
thread = Thread.new(Array.new(1500) { 'z' * 2000 }) { |_held| sleep }
thread.name = secret('thread')
KEPT = [
  secret('string'), secret('symbol').to_sym, Regexp.new(secret('pattern')),
  RuntimeError.new(secret('error')), Struct.new(secret('member').to_sym).new(NUMBER),
  NUMBER.to_s, NUMBER * 2**64, NUMBER * 1e200, { NUMBER => holder }
].freeze

File.open(ARGV[0], 'w') { |file| ObjectSpace.dump_all(output: file) }
