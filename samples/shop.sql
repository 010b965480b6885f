-- A small shop, in the style of mysqldump.

/*!40101 SET NAMES utf8mb4 */;
/*!40103 SET TIME_ZONE='+00:00' */;

CREATE DATABASE /*!32312 IF NOT EXISTS*/ `shop` /*!40100 DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci */;
USE `shop`;

DROP TABLE IF EXISTS `customers`;
CREATE TABLE `customers` (
  `id` int NOT NULL AUTO_INCREMENT,
  `name` varchar(60) NOT NULL,
  `email` varchar(120) DEFAULT NULL,
  `joined` date NOT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `email` (`email`)
) ENGINE=InnoDB AUTO_INCREMENT=6;

INSERT INTO `customers` VALUES
(1,'Åsa Lindqvist','asa@example.com','2023-02-11'),
(2,'Seán O\'Brien','sean@example.org','2023-05-30'),
(3,'山田 花子',NULL,'2023-11-02'),
(4,'Amara Okafor','amara@example.net','2024-01-19'),
(5,'Tomás Núñez',NULL,'2024-02-29');

DROP TABLE IF EXISTS `products`;
CREATE TABLE `products` (
  `sku` char(6) NOT NULL,
  `title` varchar(80) NOT NULL,
  `price` decimal(8,2) NOT NULL,
  `kilograms` float DEFAULT NULL,
  `tags` set('kitchen','garden','gift') NOT NULL DEFAULT '',
  PRIMARY KEY (`sku`)
) ENGINE=InnoDB;

INSERT INTO `products` VALUES
('CRD-01','Gift card',25.00,NULL,'gift'),
('PAN-12','Frying pan, 12\"',39.90,1.35,'kitchen'),
('POT-02','Teapot 🫖',24.50,0.8,'kitchen,gift'),
('SPD-07','Spade',31.00,2.1,'garden');

DROP TABLE IF EXISTS `orders`;
CREATE TABLE `orders` (
  `id` bigint NOT NULL,
  `customer_id` int NOT NULL,
  `sku` char(6) NOT NULL,
  `quantity` smallint unsigned NOT NULL DEFAULT 1,
  `state` enum('new','paid','shipped') NOT NULL,
  `placed_at` datetime NOT NULL,
  `note` text,
  PRIMARY KEY (`id`),
  KEY `customer_id` (`customer_id`),
  CONSTRAINT `orders_customer` FOREIGN KEY (`customer_id`) REFERENCES `customers` (`id`)
) ENGINE=InnoDB;

INSERT INTO `orders` VALUES
(1001,1,'POT-02',1,'shipped','2024-03-01 09:15:00',NULL),
(1002,2,'SPD-07',2,'shipped','2024-03-01 17:42:10','Leave at the gate;\nring twice'),
(1003,1,'CRD-01',4,'paid','2024-03-04 12:00:31',''),
(1004,4,'PAN-12',1,'paid','2024-03-09 08:05:59',NULL),
(1005,3,'POT-02',3,'new','2024-03-12 21:30:00','Wrap each one, please'),
(1006,2,'CRD-01',1,'new','2024-03-13 06:48:17',NULL);
