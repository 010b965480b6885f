-- Each paragraph is a script that MariaDB accepts and that leaves a table t.

create table t (a int1, b int2 unsigned, c middleint(4) zerofill, d integer signed, e int8, f bool default true, g serial,
  h dec, i numeric(7), j fixed(40,3) default -1.5, k float(24), l float(25), m real(7,2) default '1.005', n double precision default 1e20,
  o bit default 1, p bit(12) default b'101', q year(4) default 5, r float4 default 0.1, s decimal(0), u int default '12', v int default 0x10)

create table t (a char, b national char(3), c nvarchar(4), d character varying(5) binary, e long, f long varbinary, g long varchar,
  h text(63), i text(64), j blob(70000), k char(3) character set binary, l varchar(3) charset binary default 'a\0', m tinytext charset binary,
  n char(2) ascii, o char(2) unicode, p char(2) byte default 'a', q json, r varchar(9) collate latin1_bin default 'é' 'x', s text charset utf8 default 'a''b',
  u enum('a ','it''s','2') default '2', v set('x','y') default 'y,x', w varchar(3) collate uca1400_ai_ci, x blob default X'ff00', y char(4) default _utf8mb4'a ',
  z varchar(9) default 007)

create table t (a date default 20200105, b datetime(3) default now(3) on update localtime(3), c timestamp null default '2020-1-2 3:4:5',
  d time(2) default '1 2:3:4', e timestamp not null default current_timestamp, f inet6 default '::1', g uuid default uuid(), h inet4,
  i point ref_system_id=4326, j geometrycollection, k int default (1--1), l date default '0000-00-00', m int default k, n date default date '2020-01-01')

create table t (a varchar(3), b text compressed comment 'x\n;', c varchar(3) charset utf8mb4, d int invisible default 3, e char(1) check (e <> "'"))
  engine myisam, default character set = latin1 collate = latin1_general_cs comment "it's" row_format dynamic auto_increment 7

create table t (a int key, b varchar(9) unique, c text, period int, key (b), index (b(3) desc, a), key b9 using btree (b(9)) comment 'c',
  constraint u unique (c(5)), key (period) ignored, fulltext (c), constraint positive check (a > 0 and b >= 'a'), check (period < 5))

create table t (a int default null, b int, c int, d int, e int references p (id), primary key (a, b), key (c, d),
  foreign key (a) references p (id), constraint named foreign key (b) references p (id) on delete cascade on update no action,
  foreign key (c) references p (id), foreign key hint (d) references t (a))

create table t (a int, g varchar(9) as (concat(a, "x")) persistent unique, b int, h int generated always as (a + b) invisible, key (a, h))

create table t (id int, s timestamp(6) as row start, e timestamp(6) as row end, n int without system versioning,
  primary key (id, e), period for system_time (s, e)) with system versioning

create table t (id int, a date not null, b date not null, period for term (a, b), unique (id, term without overlaps))

create table t (a int) /*!50100 partition by range (a) (partition p0 values less than (5)) */;
alter table t add partition (partition p1 values less than maxvalue);
alter table t change a b int

create table o (a int auto_increment primary key, b int, foreign key (b) references p (id)) auto_increment=5;
create table t like o

create table t (id int not null, b varchar(9), c int, d int);
alter table t add primary key (id), add unique key (b), add key k (c, d);
alter table t modify id int(11) not null auto_increment, auto_increment=42;
alter table t add constraint fk foreign key (d) references p (id), algorithm=copy;
create index better on t (d, c) using btree lock=shared;
drop index b on t;
alter table t rename index k to l, alter index better ignored, alter c set default 4, engine=InnoDB comment='x'

create table o (a int, b int check (b > 0), c text, g int as (a + 1), key (a, b), key (c(3)), constraint k check (a < b));
alter table o change a b int, change b a bigint first, add (x int, y int), add column if not exists c int, add z char(1) after a;
alter table o drop column x, drop if exists nothing, rename column y to w, drop constraint k, rename to t

create table t (a int primary key, b int, c int, key (b, a), foreign key (c) references p (id), check (b > 0));
alter table t drop foreign key t_ibfk_1, drop constraint CONSTRAINT_1, add primary key (a, c), drop primary key;
alter table t drop b

create table t (a text, b varchar(3), c enum('x'), d blob) charset latin1;
alter table t default charset utf8mb3, add e char(1);
alter table t convert to character set utf8mb4 collate utf8mb4_bin

create table t (a char(1)) charset latin1;
alter table t default charset ascii, add b char(1)
